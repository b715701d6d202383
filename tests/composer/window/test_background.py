import subprocess
import sys
from itertools import count
from threading import Event

from PySide6.QtCore import QObject

from composer.state.background import LatestJob
from engine.background import paced


def test_work_that_is_no_longer_wanted_makes_way_for_the_next(qtbot):
    job, has_begun, answers = LatestJob(owner := QObject(), cuts_short=True), Event(), []
    job.start(lambda _: all(has_begun.set() or True for _ in paced(count())), answers.append)
    assert has_begun.wait(10)
    job.start(lambda _: sum(paced(range(5))), answers.append)
    qtbot.waitUntil(lambda: answers == [10], timeout=10_000)
    owner.deleteLater()


DELETING = """
import sys, time
from PySide6.QtCore import QCoreApplication, QEvent, QObject
from composer.state.background import LatestJob

application = QCoreApplication([])
sys.setswitchinterval(0.00001)
for turn in range(400):
    owner = QObject(application)
    for number in range(8):
        LatestJob(owner).start(lambda _: time.sleep((turn + number) % 10 / 10_000), print)
    owner.deleteLater()
    application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    application.processEvents()
time.sleep(0.2)
"""


def test_a_dialog_may_go_just_as_its_work_ends():
    child = subprocess.run([sys.executable, "-c", DELETING], capture_output=True, text=True, check=False)
    assert (child.returncode, child.stdout, child.stderr) == (0, "", "")
