"""`threshlab engine`."""

import signal

import click

from threshlab_protocol.transport import DEFAULT_PORTS


@click.command()
@click.option(
    "--bind",
    metavar="ADDR",
    default=f"tcp://127.0.0.1:{DEFAULT_PORTS['engine']}",
    show_default=True,
    help="Where to listen. Any address but loopback needs the keys from `threshlab lab init`.",
)
@click.option("--child", is_flag=True, help="Print the address, and end when stdin closes.")
def command(bind: str, child: bool) -> None:
    """Serve adaptive steps and fits. An engine keeps no state, so any number may run."""
    from threshlab_engine.server import Engine
    from threshlab_engine.service import warm_up
    from threshlab_protocol.child import announce, watch_parent
    from threshlab_protocol.logs import start_logging

    start_logging("engine")
    with Engine(bind) as engine:
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, lambda *_: engine.stop())
        if child:
            announce(engine.address)
            watch_parent(engine.stop)
        else:
            warm_up()
            click.echo(f"The engine listens at {engine.address}. Ctrl-C stops it.")
        engine.serve()
