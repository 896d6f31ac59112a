"""Turns the entries of an msopst case file into cases."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ututil.cases.case import Case, DataFile, Expect, specs
from ututil.cases.keys import refuse_stray_keys
from ututil.cases.msopst.document import AttrDesc, Entry, Header, read_entries
from ututil.cases.msopst.expansion import SubCase, expand
from ututil.cases.msopst.functions import KeywordGolden, Sections, fuzzed, split_reference
from ututil.limits import MAX_CASES_PER_FILE
from ututil.settings import Settings, convert
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.errors import InputError, did_you_mean, located

ATTR_TYPES: dict[str, Any] = {
    "int": int,
    "float": float,
    "bool": bool,
    "string": str,
    "data_type": str,
    "list_int": list[int],
    "list_float": list[float],
    "list_bool": list[bool],
    "list_string": list[str],
    "list_list_int": list[list[int]],
}


def load_cases(path: Path, settings: Settings) -> list[Case]:
    """Every sub-case of the file. An entry that cannot be used becomes one case with an `error`."""
    return cases_of(path.absolute(), read_entries(path.absolute()), settings.error_threshold)


def cases_of(path: Path, entries: list[Entry], error_threshold: tuple[float, float] | None) -> list[Case]:
    cases: list[Case] = []
    seen: set[str] = set()
    for number, (fields, line) in enumerate(entries, 1):
        name = str(fields.get("case_name", f"number {number}"))
        # Until it is checked, the entry's own text must not name a file.
        case = Case(
            name=f"{path.stem}_entry_{number}", short_name=name, op_type="unknown", file=path, line=line
        )
        try:
            refuse_stray_keys(fields, Header.__struct_fields__)
            header = convert(fields, Header, "")
            if name in seen:
                raise InputError("an earlier case has the same case_name")
            seen.add(name)
            case = replace(case, name=name, op_type=header.op)
            case = _with_files(case, header)
            cases += _sub_cases(case, header, error_threshold, MAX_CASES_PER_FILE - len(cases))
        except _TooMany:
            raise InputError(f"{path} expands to more than {MAX_CASES_PER_FILE:,} cases") from None
        except InputError as error:
            cases.append(replace(case, error=f"{path}{f':{line}' if line else ''}: case {name}: {error}"))
    return cases


class _TooMany(Exception):
    pass


def _with_files(case: Case, header: Header) -> Case:
    """Add the golden. Even a broken case lists its Python files, so that watch sees them mended."""
    texts = (header.calc_expect_func_file, header.fuzz_impl)
    golden, fuzzer = (split_reference(text, case.file.parent) if text else None for text in texts)
    case = replace(case, sources=[reference[0] for reference in (golden, fuzzer) if reference])
    if golden:
        case = replace(case, golden=KeywordGolden(golden[0], header.op if golden[1] == "" else golden[1]))
    return case


def _sub_cases(case: Case, header: Header, threshold: tuple[float, float] | None, room: int) -> list[Case]:
    case = replace(case, default_rule="st", **header.fields(case.file.parent, refused=False))
    if header.expect == "failed" and case.expect.outcome == "success":
        case = replace(case, expect=Expect("failure"))
    if threshold := threshold or (None if case.rule else header.error_threshold):
        with located("error_threshold"):
            case = replace(case, rule=Rule("st", threshold=threshold[0], outliers=threshold[1]))
    variants: list[tuple[SubCase, dict[str, Any]]] = []
    for sections in _variants(header, case.file.parent):
        attrs = dict(_attributes(sections["attr"]))
        subs = expand(sections["input_desc"], sections["output_desc"], case.file.parent)
        variants += [(sub, attrs) for sub in subs]
        if len(variants) > room:
            raise _TooMany
    if not variants:
        raise InputError("its fuzz function returned only empty lists")
    return [
        replace(
            case,
            name=_name(header, sub, number, several=len(variants) > 1),
            inputs=sub.inputs,
            outputs=sub.outputs,
            attrs=attrs,
            sources=[
                *case.sources,
                *(s.source.path for s in specs(sub.inputs) if isinstance(s.source, DataFile)),
            ],
        )
        for number, (sub, attrs) in enumerate(variants, 1)
    ]


def _variants(header: Header, folder: Path) -> Iterable[Sections]:
    sections = {"input_desc": header.input_desc, "output_desc": header.output_desc, "attr": header.attr or []}
    if not header.fuzz_impl:
        return [sections]
    path, function = split_reference(header.fuzz_impl, folder)
    return fuzzed(header, sections, path, function or "fuzz_branch")


def _attributes(items: list[dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    for index, fields in enumerate(items):
        where = f"attr {fields.get('name') or index}"
        attr = convert(fields, AttrDesc, where)
        if attr.type not in ATTR_TYPES:
            raise InputError(f"{where}: unknown type {attr.type!r}.{did_you_mean(attr.type, ATTR_TYPES)}")
        if attr.value is None:
            raise InputError(f"{where} has no value; give one, or remove it to take the operator's default")
        yield attr.name, convert(attr.value, ATTR_TYPES[attr.type], where)


def _name(header: Header, sub: SubCase, number: int, several: bool) -> str:
    """msopst's own names, so that reports and scripts carry over."""
    outputs = specs(sub.outputs or sub.inputs)
    if not outputs:
        raise InputError(f"every output of sub-case {number} is UNDEFINED")
    type_name = outputs[0].declared["dtype"]
    if header.st_mode == "ms_python_train":
        kind = "fuzz_case" if header.fuzz_impl else "sub" if several else "case"
        return f"{header.case_name}_{kind}_{number}_{type_name}"
    kind = "fuzz_case" if header.fuzz_impl else "sub_case" if several else "case"
    return f"{header.case_name}_{kind}_{number:03}_{outputs[0].format}_{type_name}"
