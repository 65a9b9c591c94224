"""MySQL's loadable functions are refused, and its TLS options verify what they promise."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from dail_sql.databases import open_database
from dail_sql.errors import InputError, QueryRefused


def test_loadable_functions_are_refused_for_every_account(mysql):
    created = mysql.create_database(
        """CREATE TABLE t (a INT); CREATE USER viewer IDENTIFIED BY 'x';
        GRANT SELECT ON t TO viewer"""
    )
    registered = mysql.write("SELECT udf_name FROM performance_schema.user_defined_functions")
    assert ("innodb_set_open_files_limit",) in registered
    calls = [f"{name}()" for (name,) in registered]
    calls += ["`INNODB_set_open_files_limit` (300)", "ínnodb_ßet_open_files_limit(300)"]
    for url in (created.url, mysql.url(created.url.rpartition("/")[2], "viewer", "x")):
        with closing(open_database(url)) as database:
            for call in calls:
                with pytest.raises(QueryRefused, match="side effects"):
                    database.run(f"SELECT {call}")
            assert database.run("SELECT count(*) FROM t").rows == ((0,),)


def test_a_components_function_is_refused_directly_and_through_a_view(mysql):
    mysql.write("INSTALL COMPONENT 'file://component_query_attributes'")
    try:
        created = mysql.create_database(
            "CREATE VIEW v AS SELECT mysql_query_attribute_string('a') AS a"
        )
        with closing(open_database(created.url)) as database:
            for sql in ("SELECT mysql_query_attribute_string('a')", "SELECT a FROM v"):
                with pytest.raises(QueryRefused, match="side effects"):
                    database.run(sql)
    finally:
        mysql.write("UNINSTALL COMPONENT 'file://component_query_attributes'")


def write_self_signed_certificate(path, address):
    """Write the certificate and its key to one file, and return its path."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, path.stem)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), False)
        .sign(key, hashes.SHA256())
    )
    pem, key_format = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    key_bytes = key.private_bytes(pem, key_format, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + key_bytes)
    return path


def can_connect(url):
    try:
        open_database(url).close()
    except InputError as error:
        if "CERTIFICATE_VERIFY_FAILED" not in str(error):
            raise
        return False
    return True


@pytest.mark.parametrize("certified_address", ["127.0.0.1", "127.0.0.2"])
def test_tls_verification(mysql, certified_address, tmp_path, monkeypatch):
    ca = write_self_signed_certificate(mysql.directory / "server.pem", certified_address)
    wrong_ca = write_self_signed_certificate(tmp_path / "wrong.pem", "127.0.0.1")
    mysql.write(f"SET GLOBAL ssl_cert = '{ca}', ssl_key = '{ca}'; ALTER INSTANCE RELOAD TLS")
    (tmp_path / "mode.cnf").write_text("[client]\nssl-mode = VERIFY_IDENTITY\n")
    (tmp_path / "ca.cnf").write_text(f'[client]\nssl-ca = "{wrong_ca}"\n')
    (tmp_path / "trusted.cnf").write_text(f"[client]\nssl-ca = {ca}\n")
    host_matches = certified_address == "127.0.0.1"
    expected = {
        "ssl-mode=REQUIRED": True,
        f"ssl_ca={ca}": True,
        f"ssl_ca={ca}&ssl-mode=VERIFY_CA": True,
        f"ssl_ca={ca}&ssl-mode=VERIFY_IDENTITY": host_matches,
        f"ssl_ca={wrong_ca}": False,
        f"ssl_ca={wrong_ca}&ssl=true": False,
        f"ssl_ca={wrong_ca}&ssl-mode=VERIFY_CA": False,
        f"ssl_ca={wrong_ca}&ssl_verify_cert=false": True,
        "ssl-mode=VERIFY_IDENTITY": host_matches,
        "ssl_verify_identity=true": host_matches,
        f"read_default_file={tmp_path}/mode.cnf": host_matches,
        f"read_default_file={tmp_path}/ca.cnf": False,
        f"read_default_file={tmp_path}/trusted.cnf": host_matches,
    }
    url = mysql.url("")
    assert not can_connect(f"{url}?ssl-mode=VERIFY_CA")
    monkeypatch.setenv("SSL_CERT_FILE", str(ca))  # The system's trust store.
    assert {options: can_connect(f"{url}?{options}") for options in expected} == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("ssl_ca=absent.pem", "ssl_ca='absent.pem'"),
        ("ssl-mode=VERIFY_CA&ssl_disabled=true", "both disable TLS"),
        ("ssl-mode=strict", "ssl-mode must be one of"),
        ("ssl-mode=REQUIRED", "SSL is required"),
    ],
)
def test_unusable_tls_options_are_errors(mariadb, options, cause):
    with pytest.raises(InputError, match=cause):
        open_database(f"{mariadb.url('')}?{options}")
