"""The program's entry. It imports nothing until Ctrl-C and a kill are in hand."""

import signal
import sys


def main() -> None:
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupt)
    try:
        from bittrue._cli import main as command_line

        command_line.main()
    except SystemExit as done:
        sys.exit(128 + received[0] if received and done.code == 128 + signal.SIGINT else done.code)
    except (KeyboardInterrupt, Exception):
        if not received:  # an extension module that is interrupted while it loads raises what it likes
            raise
        sys.stderr.write("error: interrupted\n")
        sys.exit(128 + received[0])


if __name__ == "__main__":
    main()
