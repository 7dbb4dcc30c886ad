import click

from hillclimb.sdk import open_run, printable


@click.command()
@click.argument("run")
def records(run):
    """List the candidates of RUN that have been the best."""
    for candidate in open_run(run).journal.records():
        click.echo(printable(f"{candidate.candidate_id} {candidate.val_score} {candidate.summary}"))
