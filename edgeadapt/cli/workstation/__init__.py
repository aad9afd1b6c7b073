"""`edgeadapt train` and `edgeadapt evaluate`, each with a subcommand for each kind of model."""

import typer

from edgeadapt.cli.workstation import evaluate_activity, evaluate_angle, train_activity, train_angle

train = typer.Typer(no_args_is_help=True, help="Pre-train a model, on a workstation.")
train.command("angle")(train_angle.train)
train.command("activity")(train_activity.train)

evaluate = typer.Typer(no_args_is_help=True, help="Score a model or a recipe against labels.")
evaluate.command("angle")(evaluate_angle.evaluate)
evaluate.command("activity")(evaluate_activity.evaluate)
