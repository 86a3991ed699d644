"""From the text of an R-style formula to its terms. The text is parsed, and never run."""

import ast
import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from foldwise._design.matrix import MAX_COEFFICIENTS
from foldwise._design.random import split_random
from foldwise._io.columns import matching_name, quoted
from foldwise.errors import InputError

_BACKTICKED = r"`(?:\\[`\\]|[^`])*`"
_STRING = r"'[^']*'|\"[^\"]*\""
_TOKEN = re.compile(rf"{_BACKTICKED}|{_STRING}|%in%|\*\*|(?:\w+::)?[\w.]+|\S")
_EXPRESSION_TOKEN = re.compile(
    rf"{_STRING}|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)L?|(?P<name>{_BACKTICKED}|(?:\w+::)?[^\W\d][\w.]*)"
    r"|%in%|%%|%/%|!=|[!^&|]"
)
_OPERATORS_OF_R = {"^": "**", "%%": "%", "%/%": "//", "%in%": " in ", "&": " and ", "|": " or ", "!": " not "}
# Names that are no columns, unless the sheet has such a column.
_CONSTANT = re.compile(r"TRUE|FALSE|True|False|T|F|None|NULL|Inf|(np\.)?(pi|inf)|contr\.\w+|Treatment|Sum|Helmert|Poly")
METHODS = ("mean", "median", "std", "min", "max")


@dataclass(frozen=True)
class Variable:
    """One factor of a term: a column, or an expression such as ``log(age)``."""

    name: str
    """As it is spelled in the names of coefficients."""
    columns: tuple[str, ...] = field(compare=False)
    source: str = field(compare=False)
    tree: ast.expr | None = field(default=None, compare=False)
    """None for a plain column."""


Product = tuple[Variable, ...]


@dataclass(frozen=True)
class Formula:
    """The fixed part of a formula."""

    intercept: bool
    terms: tuple[Product, ...]
    """Main effects first, then the interactions by their order."""

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_read(tuple(self.variables))


def columns_read(term: Product) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for variable in term for column in variable.columns))


def term_name(term: Product) -> str:
    return ":".join(variable.name for variable in term)


def unquoted(name: str) -> str:
    return re.sub(r"\\([`\\])", r"\1", name[1:-1]) if name.startswith("`") else name


@lru_cache(maxsize=64)
def parse_formula(text: str, columns: tuple[str, ...] = ()) -> Formula:
    """Names are matched to the sheet's `columns`, in another letter case if need be."""
    try:
        return _Parser(split_random(text)[0], columns).formula()
    except (SyntaxError, RecursionError, MemoryError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else "it is nested too deeply"
        raise InputError(f"The design {text!r} is not a valid formula: {reason}.") from None


class _Parser:
    """Recursive descent over the operators of Wilkinson and Rogers (1973), from the loosest to the tightest."""

    def __init__(self, text: str, columns: tuple[str, ...]) -> None:
        self.text, self.columns, self.intercept = text, columns, True
        self.tokens, self.place = list(_TOKEN.finditer(text)), 0

    def formula(self) -> Formula:
        self.accept("~")
        terms = self.sum()
        if self.next == "~":
            raise InputError(f"The design {self.text!r} should have nothing left of '~', as in '~ batch + group'.")
        if self.next:
            raise SyntaxError(f"{self.next!r} is out of place. Put a name that has spaces or signs in backticks")
        return Formula(self.intercept, tuple(sorted(terms, key=len)))

    @property
    def next(self) -> str:
        return self.tokens[self.place][0] if self.place < len(self.tokens) else ""

    def accept(self, *tokens: str) -> str:
        """Step over the next token if it is one of these, and give it back."""
        found = self.next if self.next in tokens else ""
        self.place += bool(found)
        return found

    def sum(self) -> list[Product]:
        terms: list[Product] = []
        sign = self.accept("+", "-") or "+"
        while sign:
            sign = self.accept("-") or sign
            if constant := self.accept("0", "1"):
                self.intercept = (constant == "1") == (sign == "+")
            elif sign == "+":
                terms = _distinct(terms + self.crossing())
            else:
                removed = set(map(frozenset, self.crossing()))
                terms = [term for term in terms if frozenset(term) not in removed]
            sign = self.accept("+", "-")
        return terms

    def crossing(self) -> list[Product]:
        left = self.interaction()
        while operator := self.accept("*", "/", "%in%"):
            right = self.interaction()
            if operator == "*":
                left = _distinct(left + right + _products(left, right))
            else:
                outer, inner = (left, right) if operator == "/" else (right, left)
                left = _distinct(outer + _products([sum(outer, ())], inner))
        return left

    def interaction(self) -> list[Product]:
        terms = self.power()
        while self.accept(":"):
            terms = _products(terms, self.power())
        return terms

    def power(self) -> list[Product]:
        terms = base = self.operand()
        if self.accept("^", "**"):
            if not re.fullmatch(r"[1-9][0-9]{0,8}", self.next):
                raise SyntaxError("a power must be a whole number. For arithmetic, write I(x^0.5)")
            for _ in range(min(int(self.accept(self.next)), len(base)) - 1):
                terms = _products(terms, base)
        return terms

    def operand(self) -> list[Product]:
        if self.accept("("):
            terms = self.sum()
            if not self.accept(")"):
                raise SyntaxError("a parenthesis is not closed")
            return terms
        first = self.next
        if first != "{" and not re.fullmatch(rf"{_BACKTICKED}|(?![\d.]+$)(\w+::)?[\w.]+", first):
            raise SyntaxError(f"a column was expected {f'in place of {first!r}' if first else 'at its end'}")
        start = self.tokens[self.place].start()
        self.place += first != "{"
        if first != "{" and self.next != "(":
            column = self.column(unquoted(first))
            return [(Variable(str(column), (column,), quoted(str(column))),)]
        return [(self.expression(self.text[start : self.end_of_brackets()]),)]

    def end_of_brackets(self) -> int:
        depth = 0
        while token := self.accept(self.next):
            depth += (token in "({") - (token in ")}")
            if not depth:
                return self.tokens[self.place - 1].end()
        raise SyntaxError("a parenthesis is not closed")

    def column(self, name: str) -> str:
        return matching_name(name, self.columns) or name

    def expression(self, source: str) -> Variable:
        """Python's parser reads the arithmetic, with a stand-in for each name, since R's may hold dots."""
        names: dict[str, str] = {}

        def in_python(found: re.Match[str]) -> str:
            if found["name"]:
                return names.setdefault(found["name"], f"_{len(names)}")
            return found["number"] or _OPERATORS_OF_R.get(found[0], found[0])

        inner = source[1:-1] if source.startswith("{") else source
        tree = ast.parse(f"({_EXPRESSION_TOKEN.sub(in_python, inner)})", mode="eval").body
        spelled = {stand_in: name for name, stand_in in names.items()}
        nodes, columns = list(ast.walk(tree)), list[str]()
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if isinstance(node, ast.keyword) and node.arg:
                node.arg = spelled.get(node.arg, node.arg)
            elif isinstance(node, ast.Attribute):
                node.attr = spelled.get(node.attr, node.attr)
            elif isinstance(node, ast.Name):
                node.id = self.name(spelled.get(node.id, node.id), node in called, columns)
        for node in nodes:
            match node:
                case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(column))]):
                    columns.append(column)
        return Variable(ast.unparse(tree), tuple(sorted(set(columns))), source, tree)

    def name(self, name: str, is_called: bool, columns: list[str]) -> str:
        """How a name in an expression is spelled from now on. If it reads a column, that is added to `columns`."""
        if is_called:
            owner, _, method = name.rpartition(".")
            if owner and owner != "np" and method in METHODS:
                columns.append(owner)
            return "factor" if name == "as.factor" else name
        if _CONSTANT.fullmatch(name) and name not in self.columns:
            return name
        columns.append(column := self.column(unquoted(name)))
        return name if column == name else quoted(column)


def _products(left: list[Product], right: list[Product]) -> list[Product]:
    _require_few(len(left) * len(right) // 20)
    return _distinct([tuple(dict.fromkeys(first + second)) for first, second in product(left, right)])


def _distinct(terms: list[Product]) -> list[Product]:
    first: dict[frozenset[Variable], Product] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    _require_few(len(first))
    return list(first.values())


def _require_few(terms: int) -> None:
    if terms > MAX_COEFFICIENTS:
        raise InputError(
            f"A design can have at most {MAX_COEFFICIENTS:,} coefficients, and this formula crosses so many columns "
            "that it has more terms than that. Join them with '+' where you do not need their interaction."
        )
