from tests.composer.window_fixtures import *  # noqa: F403
