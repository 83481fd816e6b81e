"""The panel's page, in headless Chromium, in a network namespace with only loopback."""

import functools
import http.server
import threading
import unittest

import chromium
import hosts
from job_case import JobCase

MARKUP = "<img src=x onerror=document.title='pwned'><script>document.title='pwned'</script>"

# Is preempted after its first epoch, and trains its third when it is told to.
TRAINING = """
    epoch() { echo "Epoch $1/3 - 8/8 - 1s - loss: $2 - accuracy: $3 - val_loss: $2"; }
    if [ ! -e checkpoint ]; then epoch 1 0.9 0.5; touch checkpoint; exit 75; fi
    epoch 2 0.5 0.7; echo "$0"
    until [ -e "$HOME/go" ]; do sleep 0.05; done
    epoch 3 0.125 0.875; sleep 600"""


class Page(JobCase):
    def setUp(self):
        super().setUp()
        self.link = self.start_panel()
        self.origin = self.link.split("/#")[0]
        self.page = chromium.Chromium(self.folder / "profile")
        self.addCleanup(self.page.close)

    def test_watching_and_cancelling_a_job(self):
        page = self.page
        page.open(self.link)
        page.wait_for("#empty", "no jobs yet")
        self.job(*self.script("exit 3", "--name", "broken"), code=1)
        page.wait_for("#message", "exit code 3")
        self.assertEqual(page.each("#cancel"), [])

        prices = ["--price", 220.75, "--on-demand-price", 735.83, "--currency", "JPY"]
        runner = self.start(*self.script(TRAINING, "--name", MARKUP, *prices), MARKUP)
        page.wait_for("#jobs a", MARKUP)
        page.click("a[href='#2']")
        page.wait_for("#log", MARKUP)
        page.wait_for("#state", "running")
        self.assertEqual(page.each("#jobs .state"), ["running", "failed"])
        self.assertEqual(page.each("#name"), [MARKUP])
        self.assertEqual((page.each("img, main script"), page.evaluate("document.title")), ([], "Kerata jobs"))
        self.assertEqual(page.each("#timeline .outcome"), ["preempted", "running"])
        self.assertEqual(len(page.each("#timeline circle.preemption")), 1)
        self.assertEqual(page.each("#charts h3"), ["loss", "accuracy"])
        self.assertEqual(page.each("polyline", "e.points.length"), [2, 2, 2])

        (self.home / "go").touch()
        page.wait_for("#charts .legend", "training 0.875")
        self.assertEqual(page.each("polyline", "e.points.length"), [3, 3, 3])

        page.click("#cancel")
        page.click("#confirm button[autofocus]")
        self.assertFalse(self.record(2)["cancel_requested"])
        page.click("#cancel")
        page.click("#confirm-cancel")
        self.assert_exits(runner, 1)
        hosts.wait_until(lambda: not page.each("#cancel"), "the button to go")
        record = self.record(2)
        self.assertEqual((record["state"], page.each("#state")), ("cancelled", ["cancelled"]))
        figures = page.each("#cost, #saving", "e.firstChild.data")
        self.assertEqual(figures, [f"{record['cost']:.2f} JPY", f"{round(100 * record['saving'])}%"])
        self.assertEqual(page.each("#log"), [self.job("logs", 2).stdout])
        self.assert_nothing_left()

        self.assertEqual(page.problems, [])
        self.assertEqual([url for url in page.requests if not url.startswith((f"{self.origin}/", "data:"))], [])
        self.panel.terminate()
        page.wait_for("#error", "does not answer")

    def test_the_link_lets_this_browser_in_and_leaves_nothing_for_other_ports(self):
        page = self.page
        page.open(self.origin)
        page.wait_for("#error", "Open the link")
        page.open(self.link)
        page.wait_for("#empty", "no jobs yet")
        self.assertEqual(page.evaluate("location.href"), f"{self.origin}/")
        self.assertEqual(page.call("Network.getAllCookies")["cookies"], [])
        for again in (self.origin, self.link):
            page.open("data:text/html,<p>elsewhere")
            page.wait_for("p", "elsewhere")
            page.open(again)
            page.wait_for("#empty", "no jobs yet")

    def test_a_page_of_another_origin_cannot_cancel(self):
        runner = self.start(*self.script("echo ready; sleep 600"))
        self.wait_for(runner, "ready")
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=self.work)
        other = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=other.serve_forever).start()
        self.addCleanup(other.shutdown)
        (self.work / "index.html").write_text(
            f'<form method="post" action="{self.origin}/api/jobs/1/cancel"><button>Go'
        )

        self.page.open(f"http://127.0.0.1:{other.server_port}/")
        self.page.wait_for("button", "Go")
        self.page.click("button")
        self.page.wait_for("body", "only its own page")
        self.assertFalse(self.record()["cancel_requested"])


if __name__ == "__main__":
    if not chromium.PROGRAM:
        hosts.skip("Chromium is not installed")
    hosts.isolate()
    unittest.main()
