"""Results as JUnit XML, which CI servers show."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from bittrue.host.results.findings import Requirement, mismatch_lines, range_message
from bittrue.host.results.result import Result

MARK = "<!-- Written by bittrue. Format 1. -->"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class JunitCase(NamedTuple):
    group: str
    name: str
    outcome: str | None = None  # failure or error
    text: str = ""
    warnings: Sequence[str] = ()
    output: str = ""


def of_requirement(group: str, one: Requirement) -> JunitCase:
    """One that is not tested fails, since a server takes a skipped case for no harm."""
    margin = "" if one.margin is None else f"margin {one.margin:.6g}"
    return JunitCase(group, one.name, None if one.passed else "failure", one.message, output=margin)


def document(
    suite: str, cases: Iterable[JunitCase], properties: Mapping[str, object], warnings: Iterable[str] = ()
) -> bytes:
    cases = list(cases)
    outcomes = [case.outcome for case in cases]
    counts = {"tests": len(cases), "skipped": 0}
    counts |= {f"{outcome}s": outcomes.count(outcome) for outcome in ("failure", "error")}

    def add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag, {key: _legal(value) for key, value in attributes.items()})
        element.text = _legal(text)
        return element

    root = ElementTree.Element("testsuites", {key: str(count) for key, count in counts.items()})
    body = add(root, "testsuite", name=suite, time=0, **counts)  # type: ignore[arg-type]
    listed = add(body, "properties")
    for name, value in properties.items():
        if value is not None:
            add(listed, "property", name=name, value=value)
    for case in cases:
        element = add(body, "testcase", classname=f"{suite}.{case.group}", name=case.name)
        if case.outcome:
            add(element, case.outcome, case.text, message=case.text.partition("\n")[0])
        if case.output:
            add(element, "system-out", case.output)
        if case.warnings:
            add(element, "system-err", "\n".join(case.warnings))
    add(body, "system-err", "\n".join(warnings))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{MARK}\n{ElementTree.tostring(root, "unicode")}\n'.encode()


def _legal(value: object) -> str:
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], str(value))


def of_report(report: Result) -> bytes:
    properties = {"steps": report.steps, "dt": report.dt, "float_format": report.float_format}
    properties |= {leg: facts.get("how") for leg, facts in report.legs.items()}
    properties |= {"command": report.repeat.get("command")}
    return document(report.block, _cases(report), properties, report.warnings)


def of_stopped_run(message: str) -> bytes:
    return document("bittrue", [JunitCase("run", "finishes", "error", message)], {})


def _cases(report: Result) -> Iterator[JunitCase]:
    def case(group: str, name: str, lines: list[str]) -> JunitCase:
        return JunitCase(group, name, "failure" if lines else None, "\n".join(lines))

    for c in report.comparisons:
        causes = [cause.message for cause in report.causes if cause.leg == c.leg and c.first_mismatch]
        if c.differing is not None:
            yield case(c.leg, f"{c.output} is exact", [*mismatch_lines(c, exact=True), *causes])
        inaccurate = list(mismatch_lines(c, exact=False))
        yield case(c.leg, f"{c.output} is accurate", inaccurate and [*inaccurate, *report.remedies])
    for leg, reason in report.not_run.items():
        yield case(leg, "runs", [reason])
    yield from (of_requirement("requirements", one) for one in report.requirements)
    origins = [cause.message for cause in report.causes if cause.kind != "mismatch"]
    for port in report.formats:
        problems = [range_message(problem) for problem in report.out_of_range if problem.port == port]
        yield case("range", f"{port} is in range", problems and problems + origins)
    yield case("range", "every operation is in range", [fault.message for fault in report.faults])
    yield case("range", "integration is stable", list(report.unstable))
    yield case("integration", "is accurate", list(report.integration_errors))
