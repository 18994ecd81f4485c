"""Syntax colours for every language that a build writes, on a terminal and in HTML."""

from functools import cache
from typing import Any, ClassVar

from pygments import highlight  # type: ignore[import-untyped]
from pygments.formatters import HtmlFormatter, TerminalFormatter  # type: ignore[import-untyped]
from pygments.lexer import RegexLexer  # type: ignore[import-untyped]
from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]
from pygments.token import Comment, Keyword, Name, Number, String, Text  # type: ignore[import-untyped]

from gpucodegen.tools.inspection.languages import LOCATION, language_of

_NUMBER = (r"-?(?:0x[0-9a-fA-F]+|\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)", Number)
_STRING = (r'"(?:[^"\\\n]|\\.)*"', String)
_REST = (r"\w+|\s|.", Text)


class _Mlir(RegexLexer):  # type: ignore[misc]
    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (rf"//.*|{LOCATION.pattern}", Comment),
            _STRING,
            (r"%[\w$.-]*\w", Name.Variable),
            (r"@[\w$.]+", Name.Function),
            (r"\^\w+", Name.Label),
            (r"(?:tensor|memref|vector)(?=<)|![\w.]+|(?:index|[su]?i\d+|b?f\d\w*)\b", Keyword.Type),
            (r"#[\w.]+|[\w.]+(?= =)", Name.Attribute),
            (r"[a-z_]\w*(?:\.\w+)+|(?:module|return)\b", Keyword),
            (r"(?:(?:\d+|\?)x)+", Number),
            _NUMBER,
            _REST,
        ]
    }


class _Assembly(RegexLexer):  # type: ignore[misc]
    """PTX, SASS and AMD's. Pygments' own lexers take much of what LLVM writes for errors."""

    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"//.*|/\*.*?\*/|;[ \t;]+\S.*", Comment),
            _STRING,
            (r"\$L__\w+|\.L\w+|^[\w.$]+:", Name.Label),
            (r"%[\w.]+|(?:[vsa]\d+|U?[RP](?:\d+|Z|T)|vcc|exec)\b|[vsa]\[\d+:\d+\]", Name.Variable),
            (r"\.\w+", Name.Attribute),
            (r"(?:(?<=\t)|(?<=  )|(?<=[\dT] ))[a-zA-Z][\w.:]*", Keyword),
            (r"0[fd][0-9A-F]{8,}", Number),
            _NUMBER,
            _REST,
        ]
    }


def for_terminal(text: str, file: str) -> list[str]:
    """Each line of the text, with ANSI colours. The file's name tells its language."""
    return _lines(text, file, TerminalFormatter())


def as_html(text: str, file: str) -> list[str]:
    """Each line of the text, escaped, in spans of the classes that `style_sheet` colours."""
    return _lines(text, file, HtmlFormatter(nowrap=True))


def style_sheet(selector: str, style: str = "default") -> str:
    """CSS for the spans under `selector`, in one of Pygments' styles."""
    return "\n".join(HtmlFormatter(style=style).get_token_style_defs(selector))


def _lines(text: str, file: str, formatter: Any) -> list[str]:
    # Pygments would break a line at a lone carriage return, and so shift the numbers of those after it.
    coloured: str = highlight(text.replace("\r", ""), _lexer(language_of(file).name), formatter)
    return coloured.split("\n")[: text.count("\n") + (not text.endswith("\n"))]


@cache
def _lexer(language: str) -> Any:
    own = {"mlir": _Mlir, "ptx": _Assembly, "amdgcn": _Assembly, "sass": _Assembly}.get(language)
    return own(stripnl=False) if own else get_lexer_by_name(language, stripnl=False)
