from tests.composer.cli.conftest import command, folder, process  # noqa: F401
