"""MySQL and MariaDB."""

import re

from dail_sql.sql.dialects import base

MYSQL = base.Dialect(
    name="mysql",
    display_name="MySQL",
    lexicon=base.Lexicon(
        refused=r"/\*(?:[mM]?!|\+)",  # Executable comments, and hints that can disable the timeout.
        comment=r"(?:#|--(?=[\x01-\x20\x7f]|\Z))[^\n]*+|/\*.*?\*/",
        string=r"""'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.|"")*+\"""",
        quoted_name=r"`(?:[^`]|``)*+`",
        has_backslash_escapes=True,
    ),
    write_patterns=(
        *base.RESERVED_WRITE_VERBS,
        r"(replace)(?! \( )",
        r"(lock in share mode|next value for|procedure)",
    ),
    unsafe_functions=re.compile(
        r"load_file|get_lock|release_(all_)?locks?|nextval|setval|sys_(exec|eval|get|set)"
        r"|(master|source)_(pos|gtid)_wait|wait_for_executed_gtid_set|des_(en|de)crypt"
    ),
    secret_tables=re.compile(
        r"(mysql|performance_schema|sys)\..+"
        r"|information_schema\.(processlist|\w+_variables|innodb_\w+|query_cache_info)"
    ),
    unsafe_phrases={
        "only read-only queries run, and this sets a variable": lambda lexed: ":=" in lexed.symbols,
        "that setting can hold a secret": lambda lexed: (
            "@@" in lexed.symbols and any(map(base.SECRET_SETTING.search, lexed.sequence))
        ),
    },
    explain_template="EXPLAIN FORMAT={format}",
    plan_formats=("TRADITIONAL", "JSON", "TREE"),
    catalog_names=re.compile(r"(information|performance)_schema"),
    indirect_readers=re.compile("execute|call"),
    rowid_aliases={"_rowid"},
    folds_unquoted_names=False,
    has_case_sensitive_tables=True,
    accepts_strings_as_names=False,
    reads_names_as_files=False,
    selects_columns_by_pattern=False,
    has_in_table_syntax=False,
    has_macros=False,
    calls_functions_as_members=False,
    catalog_omits_unreadable_tables=True,
    dummy_table="dual",
    # A word with a leading underscore is a character set introducer.
    reserved_words=frozenset(
        """_armscii8 _ascii _big5 _binary _cp1250 _cp1251 _cp1256 _cp1257 _cp850 _cp852 _cp866
        _cp932 _dec8 _eucjpms _euckr _gb18030 _gb2312 _gbk _geostd8 _greek _hebrew _hp8 _keybcs2
        _koi8r _koi8u _latin1 _latin2 _latin5 _latin7 _macce _macroman _sjis _swe7 _tis620 _ucs2
        _ujis _utf16 _utf16le _utf32 _utf8 _utf8mb3 _utf8mb4 accessible asensitive before bigint
        binary blob call cascade change char character condition continue convert cube cume_dist
        current_role cursor database databases day_hour day_microsecond day_minute day_second dec
        decimal declare delayed delete_domain_id dense_rank describe deterministic distinctrow div
        do_domain_ids double dual each elseif empty enclosed escaped exit explain external
        first_value float float4 float8 force fulltext function generated get grouping groups
        high_priority hour_microsecond hour_minute hour_second ignore ignore_domain_ids infile inout
        insensitive int int1 int2 int3 int4 int8 integer interval io_after_gtids io_before_gtids
        iterate json_table key keys kill lag last_value lead leave library linear lines load
        localtime localtimestamp lock long longblob longtext loop low_priority manual master_bind
        master_demote_to_replica master_demote_to_slave master_ssl_verify_server_cert match maxvalue
        mediumblob mediumint mediumtext middleint minute_microsecond minute_second mod modifies
        no_write_to_binlog nth_value ntile numeric of optimize optimizer_costs option optionally out
        outfile over page_checksum parallel parse_vcol_expr partition percent_rank portion precision
        procedure purge qualify range rank read read_write reads real recursive ref_system_id
        release rename repeat replace require resignal restrict return revoke rlike row row_number
        rows schema schemas second_microsecond sensitive separator sets show signal smallint spatial
        specific sql sql_big_result sql_buffer_result sql_cache sql_calc_found_rows sql_no_cache
        sql_small_result sqlexception sqlstate sqlwarning ssl starting stats_auto_recalc
        stats_persistent stats_sample_pages stored straight_join system tablesample terminated
        tinyblob tinyint tinytext trigger undo unlock unsigned usage use utc_date utc_time
        utc_timestamp varbinary varchar varcharacter varying vector virtual while write xor
        year_month zerofill""".split()
    ),
    value_keywords=base.CLOCK_KEYWORDS
    | base.SESSION_KEYWORDS
    | {"utc_date", "utc_time", "utc_timestamp"},
    text_type="CHAR",
    like_ignores_case=True,
    allows_limit_under_in=False,
    date_syntax=base.DateSyntax(
        format_call="DATE_FORMAT({value}, '{format}')",
        format_fields={"%M": "%i", "%S": "%s"},
        timestamp_cast="{value}",
        date_difference="DATEDIFF({end}, {start})",
        timestamp_difference="TIMESTAMPDIFF(SECOND, {start}, {end}) / 86400e0",
        month_start="DATE(DATE_FORMAT({value}, '%Y-%m-01'))",
        year_start="DATE(DATE_FORMAT({value}, '%Y-01-01'))",
        interval="INTERVAL {count} {unit}",
    ),
)
