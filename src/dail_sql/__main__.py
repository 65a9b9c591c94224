from dail_sql.cli import main

main()
