-- How the text of a cell becomes a value. Each gives NULL for what it cannot read with certainty.

CREATE MACRO unless_missing(cell) AS if(
    cell IN ('', 'NULL', 'null', 'NA', 'N/A', '#N/A', '\N', 'NaN', 'nan', 'NaT'), NULL, cell
);

-- Trimming is slow, and few cells need it. No mark of a missing value is longer than four letters.
CREATE MACRO as_text(cell) AS CASE
    WHEN prefix(cell, ' ') OR suffix(cell, ' ') THEN unless_missing(trim(cell))
    WHEN strlen(cell) > 4 THEN cell
    ELSE unless_missing(cell)
END;

-- A cast alone would round 1.5 and 1.2E+18. Past 15 digits, a number that went through a float has lost its end.
CREATE MACRO as_integer(cell) AS CASE
    WHEN try_cast(cell AS BIGINT)::VARCHAR = cell THEN try_cast(cell AS BIGINT)
    WHEN regexp_full_match(cell, '[-+]?(\d+|\d{1,15}\.0*)') THEN try_cast(split_part(cell, '.', 1) AS BIGINT)
END;

-- An id where ids are text. A number that a spreadsheet has rounded or grouped, or its #### or #VALUE!, is none.
CREATE MACRO as_id_text(cell) AS CASE
    WHEN
        NOT regexp_full_match(
            cell, '[-+]?(\d*[.,]\d*([eE][-+]?\d+)?|\d+[eE][-+]\d+|\d{1,3}([,.'' ]\d{3})+|\d{15}0{5,})|#+|#.*[!?]'
        )
        THEN cell
    WHEN regexp_full_match(cell, '-?\d{1,15}\.0*') THEN split_part(cell, '.', 1)
END;

-- The number that stands for such an id. A plain integer stands for itself, as it does where all ids are integers.
CREATE MACRO id_number(id) AS if(try_cast(id AS BIGINT)::VARCHAR = id, try_cast(id AS BIGINT), salted_hash('id', id));

CREATE MACRO as_boolean(cell) AS CASE
    WHEN lower(cell) IN ('1', '1.0', 'true', 't', 'yes', 'y') THEN TRUE
    WHEN lower(cell) IN ('0', '0.0', 'false', 'f', 'no', 'n') THEN FALSE
END;

-- Spellings with a four-digit year that leave no doubt about day and month.
-- The date as written counts, so a time and a zone are cut off and never applied.
CREATE MACRO as_date(cell) AS CASE
    WHEN cell LIKE '____-__-__ %' OR cell LIKE '____-__-__' THEN try_cast(left(cell, 10) AS DATE)
    WHEN regexp_matches(cell, '^[12]\d{7}(\.0+$|$|[ T]|\d{6}$)') THEN try_strptime(left(cell, 8), '%Y%m%d')::DATE
    WHEN regexp_matches(cell, '^\d{4}[-/.]\d{1,2}[-/.]\d{1,2}($|[ T])')
        THEN try_cast(translate(regexp_extract(cell, '^[-/.\d]+'), '/.', '--') AS DATE)
    WHEN regexp_matches(cell, '^\d{1,2}[-/. ]*[A-Za-z]{3,9}[-/., ]*\d{4}($|\D)')
        THEN try_strptime(
            regexp_replace(cell, '^(\d{1,2})[-/. ]*([A-Za-z]{3})[A-Za-z]*[-/., ]*(\d{4}).*', '\1 \2 \3'), '%d %b %Y'
        )::DATE
    WHEN regexp_matches(cell, '^[A-Za-z]{3,9}[-/. ]+\d{1,2}[-/., ]+\d{4}($|\D)')
        THEN try_strptime(
            regexp_replace(cell, '^([A-Za-z]{3})[A-Za-z]*[-/. ]+(\d{1,2})[-/., ]+(\d{4}).*', '\2 \1 \3'), '%d %b %Y'
        )::DATE
END;

-- 03/04/2008, once the order has been settled for its column.
CREATE MACRO as_ordered_date(cell, day_first) AS try_cast(
    CASE
        WHEN regexp_matches(cell, '^\d{1,2}[-/.]\d{1,2}[-/.]\d{4}($|[ T,])')
            THEN regexp_replace(cell, '^(\d+)\D(\d+)\D(\d{4}).*', if(day_first, '\3-\2-\1', '\3-\1-\2'))
    END AS DATE
);

-- A database's "infinity" marks an open end.
CREATE MACRO finite_date(day) AS CASE
    WHEN day > DATE '9999-12-31' THEN DATE '9999-12-31'
    WHEN day >= DATE '0001-01-01' THEN day
END;

-- The time that follows a date, as written: 13:45, 13:45:10.5, 1:45 PM, or in 20080403134510.
CREATE MACRO clock_time(parts) AS try_cast(
    (
        if(parts.half = '', try_cast(parts.hour AS INTEGER), try_cast(parts.hour AS INTEGER) % 12)
        + if(lower(parts.half) = 'p', 12, 0)
    ) || ':' || parts.rest AS TIME
);

CREATE MACRO as_time(cell) AS CASE
    WHEN cell LIKE '____-__-__ __:__:__' THEN try_cast(right(cell, 8) AS TIME)
    WHEN contains(cell, ':')
        THEN clock_time(
            regexp_extract(
                cell, '(?:[ T]|\d{4}:)(\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?)[\s\p{Z}]*([AaPp]?)', ['hour', 'rest', 'half']
            )
        )
    WHEN strlen(cell) > 13
        THEN try_strptime(regexp_extract(cell, '^\s*[12]\d{7}[ T]?(\d{6})', 1), '%H%M%S')::TIME
END;
