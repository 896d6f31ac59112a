"""`ututil sweep`: vary one case, and shrink what fails.

In workers, `subject` studies the case and `trial` runs one variant. In the parent, `survey` makes the first
runs, `plan` lists the rest, `shrink` reduces a failure and `session` drives them all.
"""
