"""What the diagrams call a program's ways, loops and timeouts."""

from collections import Counter
from functools import lru_cache

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Step
from botrail_usd.cell.step_table import END, Way


@lru_cache(maxsize=1)
def item_names(program: Program) -> list[str]:
    """A name of its own for each step and loop. Those that share a name are numbered."""
    counts = Counter(item.name for item in program.items)
    seen: Counter[str] = Counter()
    names = []
    for item in program.items:
        seen[item.name] += 1
        names.append(f"{item.name} #{seen[item.name]}" if counts[item.name] > 1 else item.name)
    return names


def target_name(program: Program, way: Way) -> str:
    if way.row == END:
        return "(end)"
    name = item_names(program)[way.row]
    return name if isinstance(program.items[way.row], Step) else f"(end of {name})"


def timeout_text(timeout: terms.Amount) -> str:
    return f"timeout {to_text(timeout)}" if isinstance(timeout, terms.Expr) else f"timeout {timeout:g} s"


def leaf_texts(step: Step) -> list[str]:
    """One for each of a `StepStatus`'s `holding`."""
    texts = [to_text(leaf) for leaf in terms.leaves(step.transition)]
    return texts if step.timeout is None else [*texts, timeout_text(step.timeout)]
