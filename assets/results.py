"""What Dagster is told of a built stage: its version, its checks, and metadata that is fit to share."""

from typing import Any

import dagster as dg

from ehrvec.pipeline.declarations import table_schemas
from ehrvec.pipeline.disclosure import shown
from ehrvec.pipeline.engine.building import Built
from ehrvec.pipeline.records import Statistics
from ehrvec.pipeline.report.summary import describe


def check_results(built: Built) -> list[dg.AssetCheckResult]:
    """A check that did not run has no result, which Dagster shows as skipped."""
    warnings = Statistics.of(built.output).warnings
    return [
        dg.AssetCheckResult(
            check_name=check.name,
            passed=check.name not in warnings,
            description=warnings.get(check.name),
            severity=dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
        )
        for check in built.checks
    ]


def materialized(built: Built, checks: list[dg.AssetCheckResult]) -> dg.MaterializeResult[None]:
    version = dg.DataVersion(built.output.manifest.version)
    return dg.MaterializeResult(data_version=version, metadata=_metadata(built), check_results=checks)


def materialization(key: dg.AssetKey, built: Built) -> dg.AssetMaterialization:
    """The same, for a step that builds an asset that it was not asked for."""
    version = {"dagster/data_version": built.output.manifest.version}
    return dg.AssetMaterialization(key, metadata=_metadata(built), tags=version)


def column_schema(asset: str) -> dict[str, dg.TableSchema]:
    columns = [dg.TableColumn(name, *column) for name, column in table_schemas().get(asset, {}).items()]
    return {"dagster/column_schema": dg.TableSchema(columns)} if columns else {}


def _metadata(built: Built) -> dict[str, Any]:
    output, described = built.output, describe(built.output)
    metadata: dict[str, Any] = {"status": built.status, "seconds": built.seconds, "folder": output.folder}
    if built.kept:
        metadata["earlier study"] = built.kept
    if described.synthetic:
        metadata["data"] = "synthetic"
    if described.rows is not None:
        metadata["dagster/row_count" if isinstance(described.rows, int) else "rows"] = described.rows
    if described.row_counts:
        rows = [
            dg.TableRecord({"table": table, "what": heading, "reason": reason, "rows": shown(rows)})
            for table, heading, reason, rows in described.row_counts
        ]
        metadata["row counts (rounded)"] = dg.MetadataValue.table(rows)
    for position, note in enumerate(described.notes, 1):
        metadata[f"finding {position}"] = note
    for name, url in described.plots.items():
        metadata[f"plot: {name}"] = dg.MetadataValue.md(f"![{name}]({url})")
    return metadata
