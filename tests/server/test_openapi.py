import subprocess
import sys


def test_generated_requests_get_only_documented_responses(
    launch_server, model, model_options, tmp_path
):
    model.set_script("SELECT name FROM products")
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    with launch_server("serve", "demo", *model_options) as url:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
        command += ["--checks", checks, "--phases", "fuzzing"]
        command += ["--max-examples", "15", "--seed", "1"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
