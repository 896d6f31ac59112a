"""`ututil compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ututil.cli.common import JsonOption, dtype_names, make_console, option, print_json, rule_names
from ututil.results import CaseResult
from ututil.verdict.compare.rules import RULE_NAMES, parse_rule
from ututil_dumps.base.errors import InputError

_RULE = "Rule"
Number = float | None


def _parameter(help_text: str) -> Any:
    return option(_RULE, metavar="N", help=help_text)


def _parse_shape(shape: str) -> tuple[int, ...]:
    sizes = shape.strip("[]() ").replace("x", " ").replace(",", " ").split()
    if not all(size.isdecimal() for size in sizes):
        raise InputError(f"--shape takes sizes such as 8,2048, not {shape!r}")
    return tuple(map(int, sizes))


def command(
    actual: Annotated[Path, typer.Argument(metavar="ACTUAL", help="The output: a .npy or raw .bin file.")],
    expected: Annotated[
        Path, typer.Argument(metavar="EXPECTED", help="What it should be: a .npy or raw .bin file.")
    ],
    dtype: Annotated[
        str | None, option(None, metavar="NAME", help="Of raw files, such as float16.", complete=dtype_names)
    ] = None,
    expected_dtype: Annotated[
        str | None, option(None, metavar="NAME", help="Of a raw golden, if it differs.", complete=dtype_names)
    ] = None,
    shape: Annotated[
        str | None, typer.Option(metavar="SIZES", help="Of a raw output, such as 8,2048.")
    ] = None,
    block_dim: Annotated[
        int, typer.Option(min=1, metavar="N", help="Show an even split over this many cores.")
    ] = 1,
    rule: Annotated[
        str | None,
        option(
            _RULE, metavar="NAME", help=f"{', '.join(RULE_NAMES)}. By default mixed.", complete=rule_names
        ),
    ] = None,
    rtol: Annotated[Number, _parameter("allclose, mixed: relative tolerance. ut: share of outliers.")] = None,
    atol: Annotated[Number, _parameter("allclose, mixed: absolute tolerance. ut: relative one.")] = None,
    max_atol: Annotated[Number, _parameter("ut: the relative error that no element may pass.")] = None,
    threshold: Annotated[Number, _parameter("st, mere: the error threshold.")] = None,
    outliers: Annotated[Number, _parameter("The share of elements that may miss the tolerance.")] = None,
    floor: Annotated[Number, _parameter("mixed: the least cap on the largest error.")] = None,
    ulps: Annotated[int | None, _parameter("ulp, nulp: units in the last place.")] = None,
    decimal: Annotated[int | None, _parameter("decimal: places that must agree.")] = None,
    max_error: Annotated[Number, _parameter("How wrong an outlier may be.")] = None,
    int_tolerance: Annotated[int | None, _parameter("How far an integer may be off.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two tensor files under a precision rule."""
    from ututil.reports.terminal.verdicts import output_detail, summary
    from ututil.verdict.compare.files import read_pair
    from ututil.verdict.outputs import judge_arrays
    from ututil_dumps.base.dtypes import parse_dtype

    parameters = {"name": rule, "rtol": rtol, "atol": atol, "max_atol": max_atol, "threshold": threshold}
    parameters |= {"outliers": outliers, "floor": floor, "ulps": ulps, "decimal": decimal}
    parameters |= {"max_error": max_error, "int_tolerance": int_tolerance}
    chosen = parse_rule({key: value for key, value in parameters.items() if value is not None})
    dtypes = [parse_dtype(name) if name else None for name in (dtype, expected_dtype)]
    tensors = read_pair(
        actual, expected, dtypes[0], dtypes[1], None if shape is None else _parse_shape(shape)
    )
    output = judge_arrays(actual.name, *tensors, chosen, block_dim)
    result = CaseResult(name=actual.name, status="passed" if output.passed else "failed")
    if as_json:
        from msgspec.structs import asdict

        print_json({"status": result.status} | asdict(output))
    else:
        make_console().print(output_detail(output, by_core=block_dim > 1), "", summary([result]))
    raise typer.Exit(0 if output.passed else 1)
