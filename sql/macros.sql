-- Expressions that several files share.

-- MD5 gives the same number in every version and on every machine, which DuckDB's hash() does not promise.
CREATE MACRO salted_hash(salt, value) AS ('0x' || left(md5(salt || ':' || value), 15))::BIGINT;

-- What has only a date is known at that day's last moment.
CREATE MACRO day_end(day) AS day + TIME '23:59:59.999999';

CREATE MACRO moment(day, time_of_day) AS day + coalesce(time_of_day, TIME '23:59:59.999999');

CREATE MACRO is_whole_day(stamp) AS stamp = day_end(stamp::DATE);

-- OMOP's convention is to write midnight where the time is not known.
CREATE MACRO unless_midnight(time_of_day) AS nullif(time_of_day, TIME '00:00');

CREATE MACRO hours_between(earlier, later) AS (epoch_us(later) - epoch_us(earlier)) // 3600000000;

-- Whether a sample sees a record. An index that is a day within a stay stands for some unknown hour of it. Then
-- `hide_discharge` is set, and what comes with a discharge on that day is not seen.
CREATE MACRO is_known(known_at, comes_with_discharge, index_time, hide_discharge) AS known_at <= index_time AND NOT (
    hide_discharge AND comes_with_discharge AND known_at::DATE = index_time::DATE AND is_whole_day(index_time)
);

CREATE MACRO is_discharge_code(kind, stay_end) AS kind <> 'rx' AND stay_end IS NOT NULL;

CREATE MACRO sample_id_of(subject_id, index_time) AS salted_hash(
    'sample ' || subject_id, if(is_whole_day(index_time), index_time::DATE::VARCHAR, index_time::VARCHAR)
);

-- Under cross-validation every patient has a fold, in which they are tested.
CREATE MACRO is_tested(split, fold) AS split = 'test' OR fold IS NOT NULL;

-- Multiplicative hashing by the golden ratio, modulo 2^31 - 1. It is as stable as MD5, and it runs on every source row.
CREATE MACRO bucket_of(id, buckets) AS coalesce(
    abs(id % 2147483647) * 1327217885 % 2147483647 * buckets // 2147483647, 0
);

CREATE MACRO completed_years(birth, day) AS date_part('year', age(day, birth))::INTEGER;

-- A billing code without padding, dots or the ".0" that a numeric column leaves after a whole code.
CREATE MACRO bare_code(code, whole_digits) AS nullif(
    regexp_replace(
        CASE
            WHEN regexp_full_match(code, '\d+\.0') AND length(code) - 2 >= whole_digits THEN code[:-3]
            ELSE upper(code)
        END,
        '[^A-Z0-9]', '', 'g'
    ),
    ''
);

-- CPT codes have five characters, and only those of anaesthesia, 00100 to 01999, begin with a zero that can be lost.
CREATE MACRO service_code(code) AS if(regexp_full_match(code, '[1-9]\d\d|1\d{3}'), lpad(code, 5, '0'), code);

CREATE MACRO drug_name(name) AS nullif(trim(regexp_replace(lower(name), '[\s\p{Z}]+', ' ', 'g')), '');

-- The top-level category of a diagnosis: ICD's first three characters, or four for an ICD-9 E code.
CREATE MACRO category(token) AS CASE
    WHEN starts_with(token, 'dx/ICD9CM/E') THEN left(token, length('dx/ICD9CM/') + 4)
    WHEN starts_with(token, 'dx/ICD') THEN regexp_extract(token, '^dx/[^/]+/.{0,3}')
    ELSE token
END;

-- OMOP's names for the vocabularies of MIMIC's codes. A CPT code begins with a digit, other HCPCS with a letter.
CREATE MACRO diagnosis_vocabulary(version) AS CASE version WHEN 9 THEN 'ICD9CM' WHEN 10 THEN 'ICD10CM' END;

CREATE MACRO procedure_vocabulary(version) AS CASE version WHEN 9 THEN 'ICD9Proc' WHEN 10 THEN 'ICD10PCS' END;

CREATE MACRO service_vocabulary(code) AS if(regexp_matches(code, '^\d'), 'CPT4', 'HCPCS');

-- How a concept stands in a token: by its vocabulary and code, which mean the same at every site.
CREATE MACRO concept_token(vocabulary, code) AS vocabulary || '/' || if(
    starts_with(vocabulary, 'ICD'), replace(upper(code), '.', ''), code
);

CREATE MACRO joined(names) AS nullif(array_to_string(list_sort(list_distinct(names)), ' + '), '');

-- Whether a token is the one that a user wrote, where a final * stands for any ending.
CREATE MACRO fits(token, pattern) AS if(ends_with(pattern, '*'), starts_with(token, pattern[:-2]), token = pattern);

-- How often each of 0, 1, ..., size - 1 is in a list.
CREATE MACRO occurrences(numbers, size) AS [
    coalesce(length([n FOR n IN numbers IF n = wanted]), 0)::INTEGER FOR wanted IN range(size)
];

-- Text that a spreadsheet will not run as a formula.
CREATE MACRO inert(cell) AS if(regexp_matches(cell, '^\s*[-=+@]'), '''' || cell, cell);

-- OMOP has a visit concept where MIMIC has an admission type.
CREATE MACRO admission_type_of(admission_type, concept_id) AS coalesce(upper(admission_type), concept_id::VARCHAR);

-- A stay with no usable end is taken to go on for 90 days after its last known day.
CREATE MACRO may_go_on(end_date, end_usable, day) AS NOT end_usable AND coalesce(day - end_date < 90, TRUE);
