"""The commands for a product page: its static files, the owner's rules, and what sells."""

from argparse import Namespace
from typing import Any

import jaxnor
from jaxnor.cli.common import Command, flags, log, print_json, recommender, show
from jaxnor.data_pipeline.errors import InputError


def add_commands(command: Command) -> None:
    """Their flags."""
    command(rules, searches=True)
    command(sales).add_argument("--json", action="store_true", help="print JSON")


def export_looks(args: Namespace) -> None:
    """`export --looks`."""
    if args.platform:
        raise InputError("give --looks or --platform, not both")
    options = flags(args, "where", "text") | ({} if args.k is None else {"k": args.k})
    count = recommender(args).export_looks(args.out, **options)
    show(f"Looks for {count:,} items written to {args.out}")


def rules(args: Namespace) -> None:
    """Check the merchandiser's rules, and say how many items each one is about."""
    from jaxnor.recommend.search.merchandising import reach

    loaded = recommender(args)
    book = loaded.rulebook
    if not book.rules:
        return show(f"There are no rules. They go in {book.path}")
    show(f"{book.path} has {len(book.rules):,} rule{'s' * (len(book.rules) != 1)}.")
    for rule, counts in reach(book, loaded.search.index).items():
        subjects = [" and ".join(where) for where in rule.filters] + list(rule.names)
        said = [f"{x} ({n:,} item{'s' * (n != 1)})" for x, n in zip(subjects, counts, strict=True)]
        show(f"  {rule.verdict or rule.sort}: {', '.join(said)}")
    return None


def sales(args: Namespace) -> None:
    """Give each model's rates of clicks and additions to the cart, and add them to the report."""
    found = jaxnor.sales(args.workdir)
    if args.json:
        return print_json(found)
    if not found["models"]:
        return log.info("No events yet. The tag sends them to `jaxnor serve`.")
    show(f"{'Model':12}{'From':12}{'To':12}{'Views':>9}{'Clicked':>22}{'Added':>22}")
    for row in found["models"]:
        rates = "".join(f"{_rate(row, name):>22}" for name in ("click", "add"))
        show(f"{row['model']:12}{row['from']:12}{row['to']:12}{row['views']:9,}{rates}")
    return None


def _rate(row: dict[str, Any], name: str) -> str:
    if not row["views"]:
        return ""
    low, high = row[f"{name}_interval"]
    return f"{row[f'{name}_rate']:.1%} ({100 * low:.1f} to {100 * high:.1f})"
