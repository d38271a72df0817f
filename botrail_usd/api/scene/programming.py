"""Programs, their variables, and the breakdowns of their stations."""

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.sequence import Sequence
from botrail_usd.cell import values
from botrail_usd.cell.terms import Amount, Expr
from botrail_usd.usd.authoring import equipment, programs
from botrail_usd.usd.core import specs


class ProgramAuthoring(SceneBase):
    """A program is a list of steps, which a bake runs in every tick as a PLC would."""

    def sequence(self, name: str, *, max_duration: float | None = None) -> Sequence:
        """Returns a program, to append steps to.

        Args:
            name: The program's name. The program is made if it is new.
            max_duration: The seconds that it may take, if that is more than the 120 s that a bake allows by default. A
                bake that is given another `max_duration` keeps to that.
        """
        with self._editing(only_programs=True) as editor:
            path = programs.program_path(editor, values.name("the program's name", name))
            if max_duration is not None:
                specs.set_ours(editor.spec(path), "program", maxDuration=values.positive("max_duration", max_duration))
            return Sequence(self._document, path)

    @property
    def sequence_names(self) -> list[str]:
        """The names of all programs, in the stage's order."""
        return self._names("program")

    def remove_sequence(self, name: str) -> None:
        """Removes a program with all its steps.

        Args:
            name: The program's name.
        """
        self._remove("program", name)

    def define_variable(self, name: str, initial: float = 0.0) -> None:
        """Adds a variable: a number that programs write with `seq.assign`, and read by its name in `seq.expr`.

        Args:
            name: The variable's name. No sensor, signal or device may have it too.
            initial: The variable's value at the start of a bake.
        """
        number = float(initial) if isinstance(initial, bool) else values.number(f"variable {name!r}: initial", initial)
        with self._editing(only_programs=True) as editor:
            equipment.define_variable(editor, name, number)

    @property
    def variable_names(self) -> list[str]:
        """The names of all variables."""
        return self._names("variable")

    def remove_variable(self, name: str) -> None:
        """Removes a variable.

        Args:
            name: The variable's name.
        """
        self._remove("variable", name)

    def set_failures(self, program: str, mtbf: Amount, mttr: Amount) -> None:
        """Makes the station that a program runs break down at random, in every kind of bake.

        A breakdown halts the program with its timers, and the robots and devices that it drives, until the repair is
        over. It comes by the clock, whether the station works or waits. A suction cup keeps its vacuum.

        Args:
            program: The program's name.
            mtbf: The mean seconds from the end of a repair to the next breakdown, which are drawn from an exponential
                distribution. An expression such as `seq.expr("uniform(3000, 4000)")` gives the seconds itself.
            mttr: The mean seconds that a repair takes, or an expression, in the same way.
        """
        times = [
            time if isinstance(time, Expr) else values.positive(f"set_failures: {name}", time)
            for name, time in (("mtbf", mtbf), ("mttr", mttr))
        ]
        with self._editing(only_programs=True) as editor:
            programs.set_failures(editor, editor.name_index.find("program", program, "set_failures"), *times)

    def remove_failures(self, program: str) -> None:
        """Makes the station that a program runs never break down.

        Args:
            program: The program's name.
        """
        with self._editing(only_programs=True) as editor:
            programs.remove_failures(editor, editor.name_index.find("program", program, "remove_failures"))
