"""Translates the Structured Text of an exported project to Python. Like a PLC's compiler, it is strict about types."""

import math
import re
import struct

TOKEN = re.compile(r"\s*(T#[\d.]+m?s|\d+\.\d+(?:E-?\d+)?|\d+|[A-Za-z_]\w*(?:\.[TQ]\b)?|:=|<>|<=|>=|[-+*/=<>(),;])")
INTEGERS = ("INT", "UINT", "DINT", "LINT", "whole")
REALS = ("REAL", "LREAL", "real")
LEVELS = (("OR",), ("AND",), ("=", "<>"), ("<", ">", "<=", ">="), ("+", "-"), ("*", "/", "MOD"))
# These work out both sides, as a PLC does.
OPERATORS = {"OR": "|", "AND": "&", "=": "==", "<>": "!=", "MOD": "%"}
NANOSECONDS = 10**9


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def half_away(value):
    """How most PLCs round a REAL to an integer."""
    return int(math.copysign(math.floor(abs(value) + 0.5), value))


STANDARD = {
    "ABS": (abs, ("LREAL",), "LREAL"),
    "SQRT": (math.sqrt, ("LREAL",), "LREAL"),
    "SIN": (math.sin, ("LREAL",), "LREAL"),
    "COS": (math.cos, ("LREAL",), "LREAL"),
    "MIN": (min, ("LREAL", "LREAL"), "LREAL"),
    "MAX": (max, ("LREAL", "LREAL"), "LREAL"),
    "EXPT": (math.pow, ("LREAL", "LREAL"), "LREAL"),
    "SEL": (lambda g, a, b: b if g else a, ("BOOL", "LREAL", "LREAL"), "LREAL"),
    "LREAL_TO_REAL": (single, ("LREAL",), "REAL"),
    "LREAL_TO_UINT": (half_away, ("LREAL",), "UINT"),
    "LREAL_TO_LINT": (half_away, ("LREAL",), "LINT"),
    "LINT_TO_LREAL": (float, ("LINT",), "LREAL"),
}


def common_type(a, b):
    """A literal, whose type is in lower case, takes the type of the other side."""
    if a == b:
        return a
    assert any(a in kind and b in kind for kind in (INTEGERS, REALS)), f"{a} and {b} do not mix"
    assert a.islower() or b.islower(), f"{a} and {b} do not mix"
    return b if a.islower() else a


class Translator:
    """`names` has the Python code and the type of each name in lower case. `functions` is like STANDARD."""

    def __init__(self, text, names, functions):
        self.tokens = TOKEN.findall(text)
        assert "".join(self.tokens) == re.sub(r"\s", "", text), text
        self.names = names
        self.functions = functions

    def condition(self):
        code = self.typed("BOOL")
        assert not self.tokens
        return code

    def statements(self, indent=""):
        lines = [f"{indent}pass"]
        while self.tokens and self.tokens[0] not in ("ELSIF", "ELSE", "END_IF"):
            lines += self.statement(indent)
            self.expect(";")
        return lines

    def statement(self, indent):
        if self.tokens[0] == ";":
            return []
        word = self.tokens.pop(0)
        if word == "IF":
            return self.arms(indent)
        target, kind = self.names[word.lower()]
        if kind != "TON":
            self.expect(":=")
            value = self.typed(kind)
            return [f"{indent}{target} = {f'single({value})' if kind == 'REAL' else value}"]
        arguments = []
        while self.tokens.pop(0) != ")":
            name = self.tokens.pop(0)
            self.expect(":=")
            arguments.append(f"{name}={self.typed({'IN': 'BOOL', 'PT': 'TIME'}[name])}")
        return [f"{indent}{target}({', '.join(arguments)})"]

    def arms(self, indent):
        lines = []
        word = "IF"
        while word != "END_IF":
            if word == "ELSE":
                lines.append(f"{indent}else:")
            else:
                lines.append(f"{indent}{'if' if word == 'IF' else 'elif'} {self.typed('BOOL')}:")
                self.expect("THEN")
            lines += self.statements(indent + " ")
            word = self.tokens.pop(0)
        return lines

    def expect(self, token):
        assert self.tokens.pop(0) == token

    def typed(self, wanted):
        code, kind = self.expression()
        common_type(kind, wanted)
        return code

    def expression(self, level=0):
        if level == len(LEVELS):
            return self.operand()
        code, kind = self.expression(level + 1)
        while self.tokens and self.tokens[0] in LEVELS[level]:
            operator = self.tokens.pop(0)
            right, other = self.expression(level + 1)
            if (kind, operator) == ("TIME", "*") and other in REALS:
                code = f"round({code} * {right})"
                continue
            kind = common_type(kind, other)
            assert (kind == "BOOL") == (level < 2) or level == 2, f"{operator} is not for {kind}"
            code = f"({code} {OPERATORS.get(operator, operator)} {right})"
            kind = "BOOL" if level < 4 else kind
        return code, kind

    def operand(self):
        token = self.tokens.pop(0)
        if token in ("NOT", "-"):
            code, kind = self.operand()
            assert (kind == "BOOL") == (token == "NOT")
            return f"({token.lower()} {code})", kind
        if token == "(":
            inner = self.expression()
            self.expect(")")
            return inner
        if token in ("TRUE", "FALSE"):
            return token.title(), "BOOL"
        if token.startswith("T#"):
            return str(round(float(token[2:].rstrip("ms")) * NANOSECONDS / (1000 if "m" in token else 1))), "TIME"
        if token[0].isdigit():
            return token, "real" if "." in token else "whole"
        if self.tokens[:1] != ["("]:
            return self.names[token.lower()]
        _, parameters, result = self.functions[token]
        arguments = []
        for place, parameter in enumerate(parameters):
            self.expect("," if place else "(")
            arguments.append(self.typed(parameter))
        self.expect(")")
        return f"F[{token!r}][0]({', '.join(arguments)})", result
