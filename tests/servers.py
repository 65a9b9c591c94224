"""Temporary PostgreSQL, MariaDB and MySQL servers on loopback, and one way to set up any engine."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from urllib.parse import quote

import pytest

PASSWORD = "s3cr#t/p@ss"
_DATABASE_IDS = count()


def skip_missing(name):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed, and CI may not skip its tests")
    pytest.skip(f"{name} is not installed")


def find_program(name):
    directories = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    path = os.pathsep.join([os.environ["PATH"], *map(str, directories)])
    return shutil.which(name, path=path) or skip_missing(name)


def import_driver(name):
    try:
        return __import__(name)
    except ImportError:
        return skip_missing(name)


def wait_until(condition):
    for _ in range(1000):
        if result := condition():
            return result
        time.sleep(0.01)
    return pytest.fail("The condition was not met within 10 s.")


@dataclass
class CreatedDatabase:
    """A new database: its location, and a function that writes to it outside the library."""

    engine: str
    url: str
    write: object


class _Server:
    def __enter__(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.driver, self.executable = import_driver(self.driver_name), self.find_executable()
        self.directory = Path(tempfile.mkdtemp(prefix="dail-server-"))
        # No server runs as root.
        self.process_options = (
            {"user": "nobody", "cwd": self.directory} if os.geteuid() == 0 else {}
        )
        if self.process_options:
            shutil.chown(self.directory, "nobody")
        self.install()
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(self.quit_signal)
        self.process.wait()
        shutil.rmtree(self.directory)

    def find_executable(self):
        return find_program(self.executable_name)

    def run_command(self, *command):
        subprocess.run(command, check=True, capture_output=True, **self.process_options)

    def start(self):
        with (self.directory / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.build_command(), stdout=log, stderr=log, **self.process_options
            )
        while self.process.poll() is None:
            try:
                return self.connect().close()
            except self.driver.OperationalError:
                time.sleep(0.05)
        return pytest.fail((self.directory / "log").read_text())

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def url(self, database, user="admin", password=PASSWORD):
        return f"{self.scheme}://{user}:{quote(password, safe='')}@127.0.0.1:{self.port}/{database}"

    def create_database(self, script):
        name = f"db{next(_DATABASE_IDS)}"
        self.write(f"CREATE DATABASE {name}")
        created = CreatedDatabase(self.scheme, self.url(name), lambda sql: self.write(sql, name))
        if script:
            created.write(script)
        return created


class PostgresServer(_Server):
    scheme, driver_name, executable_name = "postgresql", "psycopg", "postgres"
    stop_signal, quit_signal = signal.SIGINT, signal.SIGQUIT
    active_queries_sql = (
        "SELECT pid FROM pg_stat_activity WHERE state = 'active' AND query ~ 'AS [r]esult'"
    )

    def install(self):
        (self.directory / "password").write_text(PASSWORD)
        self.run_command(
            *(
                find_program("initdb"),
                "-N",
                "-D",
                self.directory / "data",
                "-U",
                "admin",
                "-A",
                "password",
            ),
            *("--pwfile", self.directory / "password", "-E", "UTF8", "--no-locale"),
        )

    def build_command(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        # An automatic ANALYZE is a write, which would make a cached profile stale at random.
        return [
            self.executable,
            "-F",
            "-c",
            "autovacuum=off",
            "-D",
            self.directory / "data",
            *address,
        ]

    def connect(self, database=None):
        return self.driver.connect(self.url(database or "postgres"), autocommit=True)

    def write(self, script, database=None):
        with self.connect(database) as connection:
            cursor = connection.execute(script)
            return cursor.fetchall() if cursor.description else []


class PostgresStandby(PostgresServer):
    """A hot standby that cancels a conflicting query at once."""

    def __init__(self, primary):
        self.primary = primary

    def install(self):
        source = self.primary.url("postgres")
        options = ["--write-recovery-conf", "--no-sync", "--checkpoint=fast"]
        self.run_command(
            find_program("pg_basebackup"), "-d", source, "-D", self.directory / "data", *options
        )

    def build_command(self):
        return [*super().build_command(), "-c", "max_standby_streaming_delay=0"]


class MariaDBServer(_Server):
    scheme, driver_name, executable_name = "mysql", "pymysql", "mariadbd"
    is_mariadb = True
    stop_signal, quit_signal = signal.SIGTERM, signal.SIGKILL
    active_queries_sql = (
        "SELECT id FROM information_schema.processlist "
        "WHERE command = 'Query' AND id <> connection_id()"
    )

    def list_options(self):
        return ["--no-defaults", f"--datadir={self.directory}/data", "--innodb-log-file-size=8M"]

    def install(self):
        self.run_command(find_program("mariadb-install-db"), *self.list_options(), "--skip-test-db")
        (self.directory / "init.sql").write_text(
            f"GRANT ALL ON *.* TO admin@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )

    def build_command(self):
        return [
            *(
                self.executable,
                *self.list_options(),
                "--bind-address=127.0.0.1",
                f"--port={self.port}",
            ),
            *(f"--socket={self.directory}/socket", f"--init-file={self.directory}/init.sql"),
            *("--skip-name-resolve", "--character-set-server=utf8mb4", "--debug-no-sync"),
            "--innodb-flush-log-at-trx-commit=0",
        ]

    def connect(self, database=None):
        return self.driver.connect(
            host="127.0.0.1",
            port=self.port,
            user="admin",
            password=PASSWORD,
            database=database,
            autocommit=True,
            ssl_disabled=self.is_mariadb,  # MySQL's first login needs TLS or an RSA library.
            client_flag=self.driver.constants.CLIENT.MULTI_STATEMENTS,
        )

    def write(self, script, database=None):
        with self.connect(database) as connection, connection.cursor() as cursor:
            cursor.execute(script)
            return list(cursor.fetchall())


class MySQLServer(MariaDBServer):
    """Oracle's MySQL: the `mysqld` that $MYSQLD names, or else the one on PATH."""

    is_mariadb = False

    def find_executable(self):
        path = os.environ.get("MYSQLD") or find_program("mysqld")
        version = subprocess.run([path, "--version"], check=True, capture_output=True, text=True)
        # MariaDB installs a `mysqld` too.
        return skip_missing("MySQL (set MYSQLD)") if "MariaDB" in version.stdout else path

    def list_options(self):
        return [
            *("--no-defaults", f"--datadir={self.directory}/data", "--innodb-redo-log-capacity=8M"),
            *("--innodb-doublewrite=OFF", "--innodb-flush-method=nosync", "--skip-log-bin"),
            "--innodb-use-native-aio=OFF",
        ]

    def install(self):
        self.run_command(self.executable, *self.list_options(), "--initialize-insecure")
        (self.directory / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS admin@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO admin@'127.0.0.1' WITH GRANT OPTION;\n"
        )

    def build_command(self):
        options = [option for option in super().build_command() if option != "--debug-no-sync"]
        return [*options, "--loose-mysqlx=OFF", "--secure-file-priv="]


def create_file_database(engine, directory, script):
    path = directory / f"db{next(_DATABASE_IDS)}.{engine}"

    def write(sql):
        if engine == "sqlite":
            with closing(sqlite3.connect(path)) as connection:
                connection.executescript(sql)
        else:
            with import_driver("duckdb").connect(path) as connection:
                connection.execute(sql)

    write(script or "CREATE TABLE dropped (a INT); DROP TABLE dropped")
    return CreatedDatabase(engine, str(path), write)
