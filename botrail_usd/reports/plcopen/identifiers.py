"""Any name as an identifier of IEC 61131-3: ASCII, no keyword, and distinct whatever the case of its letters."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

_LONGEST = 60
# The keywords, types, functions and function blocks of the standard, and some that vendors add.
_RESERVED = frozenset(
    """
    abs abstract acos action add adr and andn any array asin at atan atan2 bool by byte cal calc calcn case char class
    concat configuration constant continue cos ctd ctu ctud date delete dint div do dt dword else elsif en eno eq exit
    exp expt extends f_edge f_trig false final find for from function ge gt if implements initial_step insert int
    interface internal interval jmp jmpc jmpcn ld ldate ldn ldt le left len limit lint ln log lreal lt ltime ltod lword
    max method mid min mod move mul mux namespace ne non_retain not null of on or orn overlap override persistent
    pointer priority private program property protected public r r_edge r_trig read_only read_write real ref ref_to
    reference repeat replace resource ret retain retc retcn return right rol ror rs rtc s sel sema shl shr sin single
    sint sizeof sqrt sr st step stn string struct sub super tan task then this time to tod tof ton tp transition true
    trunc type udint uint ulint union until using usint var wchar while with word wstring xor xorn date_and_time
    time_of_day function_block and_then or_else bit ltime_of_day ldate_and_time is_valid is_valid_bcd lower_bound
    upper_bound day_of_week multime divtime indexof ini params
    """.split()  # noqa: SIM905
)
_TYPES = "bool|byte|[dl]?word|u?[sdl]?int|l?real|l?time|date|l?dt|l?tod|w?string|w?char|bcd"
_RESERVED_FORMS = re.compile(
    rf"(end|var|any)_.*|(({_TYPES})_)*(to|trunc)(_({_TYPES}))+|(ctu?d?|add|sub|mul|div|concat|split)(_({_TYPES}))+"
)


class Identifiers:
    """Hands out the identifiers of one scope. One that is made from `outer` shares none with it, now or later."""

    def __init__(self, outer: "Identifiers | None" = None) -> None:
        self._outer = outer
        self._taken: set[str] = set()
        self._taken_inside: set[str] = set()

    def new(self, name: str) -> str:
        base = _spelled(name)
        candidates = chain([base], (f"{base}_{number}" for number in count(2)))
        identifier = next(each for each in candidates if self._is_free(each.lower()))
        self._taken.add(identifier.lower())
        if self._outer:
            self._outer._taken_inside.add(identifier.lower())  # noqa: SLF001
        return identifier

    def _is_free(self, key: str) -> bool:
        is_taken_outside = self._outer is not None and key in self._outer._taken  # noqa: SLF001
        return not (key in self._taken or key in self._taken_inside or is_taken_outside)


def port_identifiers(names: Iterable[str], identifiers: Identifiers | None = None) -> dict[str, str]:
    """They are the first to be handed out, so they do not depend on which programs are exported."""
    identifiers = identifiers or Identifiers()
    # A name that is an identifier already keeps it, so that no identifier is the name of another port.
    return {name: identifiers.new(name) for name in sorted(names, key=lambda name: _spelled(name) != name)}


def _spelled(name: str) -> str:
    letters = []
    for letter in unicodedata.normalize("NFKD", name):
        if letter.isascii():
            letters.append(letter)
        elif not unicodedata.combining(letter):
            letters.append(f"_u{ord(letter):04x}_" if letter.isalnum() else "_")
    spelled = "_".join(re.findall("[A-Za-z0-9]+", "".join(letters)))[:_LONGEST].rstrip("_") or "unnamed"
    key = spelled.lower()
    return f"n_{spelled}" if key[0].isdigit() or key in _RESERVED or _RESERVED_FORMS.fullmatch(key) else spelled
