from typer import Context, Exit

PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}


def sim(context: Context) -> None:
    """Serve a simulated model, healthy or with a named fault."""
    from metrale_load.sim import main

    raise Exit(main(context.args))
