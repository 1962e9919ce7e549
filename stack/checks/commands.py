"""The results of the manifest's commands as part of a check, and what of them may leave the clone."""

from dataclasses import replace

from stack.checks.findings import CheckResult, Finding, finding_of, finished
from stack.manifest.checks import CheckSettings, program_of
from stack.masking import masked
from stack.rules import Rule
from stack.testing.records import Judged, Proof


def with_proof(result: CheckResult, proof: Proof, settings: CheckSettings) -> CheckResult:
    """It takes the place of any earlier one. What is flaky, inherited or upstream's is no finding."""
    findings = [finding for finding in result.findings if not finding.rule.is_from_running]
    findings += [finding_of(test) for test in proof.tests if test.verdict in ("new", "missing")]
    ignored = tuple(entry for entry in result.ignored if not entry.finding.rule.is_from_running)
    result = replace(
        result, findings=tuple(findings), ignored=ignored, commands=proof.commands, tests=proof.tests
    )
    return finished(result, settings)


def without_output(result: CheckResult) -> CheckResult:
    """Which test or line failed, but no command's text or output."""
    names = public_names(result)

    def public(finding: Finding) -> Finding:
        if finding.rule is not Rule.COMMAND:
            return finding
        symbol = masked(names.get(finding.symbol, finding.symbol))
        is_test = finding.scope and finding.scope != finding.symbol
        return replace(
            finding,
            symbol=symbol,
            message=f"{symbol} fails" if is_test else public_message(symbol, finding.path),
        )

    return replace(
        result,
        findings=tuple(map(public, result.findings)),
        ignored=tuple(replace(entry, finding=public(entry.finding)) for entry in result.ignored),
        commands=tuple(replace(run, name=names[run.name], run="", output="") for run in result.commands),
        tests=tuple(map(_public_test, result.tests)),
    )


def _public_test(test: Judged) -> Judged:
    return replace(test, failure=replace(test.failure, id=masked(test.failure.id), message=""))


def public_names(result: CheckResult) -> dict[str, str]:
    """In older records, a command with no name goes by its whole text."""
    return {
        run.name: program_of(run.run) if run.name == run.run.strip() else run.name for run in result.commands
    }


def public_message(name: str, path: str) -> str:
    return f'the command "{name}" reports this line' if path else f'the command "{name}" failed'
