-- One row a criterion of task.include and task.exclude, in order.
SELECT unnest(criterion) FROM (
    SELECT
        unnest(
            $criteria::STRUCT(
                position INTEGER,
                reason VARCHAR,
                includes BOOLEAN,
                codes VARCHAR[],
                within_days INTEGER,
                within_stay BOOLEAN,
                at_least INTEGER,
                admission_types VARCHAR[],
                hindsight BOOLEAN
            )[]
        ) AS criterion
)
