from .options import Assignments, SpecArgument, examples

EXAMPLES = examples("dprox check my.toml", "dprox check my.toml --set data.samples=1e6")


def command(source: SpecArgument, assignments: Assignments = None) -> None:
    """Validate a spec and its data, and print the sizes, memory and resolved values."""
    from ..spec.grid import cells
    from ..spec.loading import load

    document = load(source, assignments or ())
    specs = [cell.spec for cell in cells(document)] if document.sweep else [document.spec()]

    from ..jobs.inspection import inspect
    from ..report.console import console, facts
    from ..report.progress import Display

    found = inspect(specs, Display(quiet=False).notice)
    console().print(facts(found))
    print(f"\n{specs[0].as_toml()}", end="")
