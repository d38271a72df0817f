"""What the diagrams call a program's ways, loops and timeouts."""

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.cell.programs import Program, Step
from botrail_usd.cell.step_table import END, Way


def target_name(program: Program, way: Way) -> str:
    if way.row == END:
        return "(end)"
    item = program.items[way.row]
    return item.name if isinstance(item, Step) else f"(end of {item.name})"


def timeout_text(timeout: terms.Amount) -> str:
    return f"timeout {to_text(timeout)}" if isinstance(timeout, terms.Expr) else f"timeout {timeout:g} s"


def leaf_texts(step: Step) -> list[str]:
    """One for each of a `StepStatus`'s `holding`."""
    texts = [to_text(leaf) for leaf in terms.leaves(step.transition)]
    return texts if step.timeout is None else [*texts, timeout_text(step.timeout)]
