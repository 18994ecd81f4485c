"""Lines as HTML with syntax colours, quickly enough for a model's listings."""

import re
from operator import add

from gpucodegen.tools.inspection.highlight import as_html
from gpucodegen.tools.inspection.languages import JSON, language_of

_NUMBER, _ANY_NUMBER = re.compile("[1-9][0-9]*"), "77777777"


def coloured(lines: list[str], name: str) -> list[str]:
    """It is slow, and most lines differ from another only in their numbers, so each form is done once."""
    if language_of(name) is JSON:  # A line's colours depend on the lines before it.
        return as_html("".join(f"{line}\n" for line in lines), name)
    forms = [_NUMBER.sub(_ANY_NUMBER, line) for line in lines]
    distinct = list(dict.fromkeys(forms))
    marked_up = as_html("".join(f"{form}\n" for form in distinct), name)
    pieces = {form: markup.split(_ANY_NUMBER) for form, markup in zip(distinct, marked_up, strict=True)}
    return [
        "".join(map(add, pieces[form], [*_NUMBER.findall(line), ""]))
        for line, form in zip(lines, forms, strict=True)
    ]
