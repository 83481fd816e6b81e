"""The panel as an HTTP server. browser_test.py has the page."""

import http.client
import json
import re
import signal
import socket
import unittest

from hosts import wait_until
from job_case import JobCase


class Panel(JobCase):
    def setUp(self):
        super().setUp()
        self.origin, self.secret = self.start_panel().split("/#secret=")
        self.port = int(self.origin.rsplit(":", 1)[1])

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.addCleanup(connection.close)
        headers = {"Authorization": f"Bearer {self.secret}"} | headers
        connection.request(method, path, headers={name: value for name, value in headers.items() if value is not None})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response

    def get(self, path):
        return json.loads(self.ask(path).text)

    def start_job(self):
        runner = self.start(*self.script("echo ready; sleep 100"))
        self.wait_for(runner, "ready")
        return runner

    def test_the_page_needs_only_this_server(self):
        page = self.ask("/")
        self.assertRegex(page.getheader("Content-Security-Policy"), "default-src 'none'.*frame-ancestors 'none'")
        self.assertNotIn("unsafe", page.getheader("Content-Security-Policy"))
        links = re.findall(r'(?:src|href)="([^"]*)"', page.text)
        self.assertEqual(links, ["data:,", "panel.css", "panel.js"])
        types = [self.ask(f"/{link}").getheader("Content-Type").split(";")[0] for link in links[1:]]
        self.assertEqual(types, ["text/css", "text/javascript"])
        self.assertEqual(self.get("/api/jobs")["jobs"], [])

    def test_it_listens_on_one_address_and_alone(self):
        with self.assertRaises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", self.port))
        self.assertIn("is the port in use?", self.job("panel", "--port", self.port, code=2).stderr)
        self.panel.send_signal(signal.SIGINT)
        self.assert_exits(self.panel, 0)

    def test_curves_and_the_log(self):
        lines = [
            "Epoch 1/3 - 8/8 - 0.4s - 6.1us/sample - loss: 0.5000 - val_loss: 1.2500e-04",
            "Epoch 2/3 -  6/8 - 3s left - 6.1us/sample - loss: 0.4000",
            "Epoch 2/3 -  2/8 - 3s left - 6.1us/sample - loss: 0.4500",  # After a resume.
            "Epoch 2/3 - 5/? - 3s so far - 6.1us/sample - loss: 9",
            "Epoch 2/3 - 8/8 - 0.4s - 6.1us/sample - loss: 0.2500 - val_loss: nan",
            "no epoch - loss: 7",
        ]
        self.job(*self.script(r'printf "%s\n" "$@"; printf "\377"'), "sh", *lines)
        curves = {curve["name"]: curve["points"] for curve in self.get("/api/jobs/1/curves")}
        self.assertEqual(curves, {"loss": [[1, 0.5], [1.25, 0.45], [2, 0.25]], "val_loss": [[1, 1.25e-4]]})
        page = self.get("/api/jobs/1/log")
        self.assertEqual(page["text"], self.job("logs", 1).stdout)
        self.assertEqual(self.get(f"/api/jobs/1/log?cursor={page['cursor']}")["text"], "")
        self.assertEqual(self.get("/api/jobs")["jobs"], [self.record()])

    def test_bad_requests(self):
        for path in ("/api/jobs/1/log", "/api/jobs/x/curves", f"/api/jobs/{10**30}/log"):
            self.assertEqual(self.ask(path).status, 400)
        self.assertEqual(self.ask("/jobs.db").status, 404)

    def test_nothing_is_told_or_done_without_the_secret(self):
        self.start_job()
        calls = [("GET", f"/api/jobs{rest}") for rest in ("", "/1/log", "/1/curves", "/2/log")]
        calls += [("POST", "/api/jobs/1/cancel"), ("POST", "/api/key")]
        for wrong in (None, "Bearer ", f"Bearer {self.secret[:-1]}", f"Bearer {self.secret[:-1]}x"):
            for method, path in calls:
                self.assertEqual(self.ask(path, method, Origin=self.origin, Authorization=wrong).status, 401)
        self.assertFalse(self.record()["cancel_requested"])
        for path in ("/", "/panel.js"):
            page = self.ask(path, Authorization=None)
            self.assertEqual((page.status, self.secret in page.text), (200, False))
        self.assertNotIn(self.secret, self.start_panel())

    def test_the_scheme_may_be_in_any_case(self):
        for scheme in ("bearer", "BEARER"):
            self.assertEqual(self.ask("/api/jobs", Authorization=f"{scheme} {self.secret}").status, 200)

    def test_a_link_that_has_been_used_is_worth_nothing(self):
        trade = self.ask("/api/key", "POST", Origin=self.origin)
        self.assertEqual((trade.status, trade.getheader("Set-Cookie")), (200, None))
        self.assertEqual(self.ask("/api/key", "POST", Origin=self.origin).status, 401)
        self.assertEqual(self.ask("/api/jobs").status, 401)
        next_ticket = self.panel.stdout.readline().strip().split("#secret=")[1]
        self.assertNotEqual(next_ticket, trade.text)
        for secret in (trade.text, next_ticket):
            self.assertEqual(self.ask("/api/jobs", Authorization=f"Bearer {secret}").status, 200)

    def test_it_shows_no_variables_value(self):
        self.job("submit", "--env", "A=first-secret", "--", "env", "B=second-secret", "printenv", "A", "B")
        self.assertIn("${A}\n${B}\n", self.get("/api/jobs/1/log")["text"])
        self.assertNotIn("-secret", self.ask("/api/jobs").text)

    def test_only_its_own_page_may_read_or_cancel(self):
        runner = self.start_job()
        other = f"other.example:{self.port}"
        self.assertEqual(self.ask("/api/jobs", Host=other).status, 403)
        self.assertEqual(self.ask("/api/jobs", Origin="http://other.example").status, 403)
        self.assertEqual(self.ask("/api/jobs", Host="localhost:9000").status, 200)
        strangers = [
            {},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": f"http://{other}", "Host": other},
        ]
        for headers in strangers:
            self.assertEqual(self.ask("/api/jobs/1/cancel", "POST", **headers).status, 403)
        self.assertEqual(self.ask("/api/jobs/1/cancel").status, 404)
        self.assertFalse(self.record()["cancel_requested"])

        self.assertEqual(self.ask("/api/jobs/1/cancel", "POST", Origin=self.origin).status, 202)
        self.assert_exits(runner, 1)
        self.assertEqual(self.record()["state"], "cancelled")

    def test_it_cancels_an_abandoned_job_itself(self):
        runner = self.start_job()
        runner.kill()
        runner.wait()
        self.assertTrue(self.get("/api/jobs")["jobs"][0]["abandoned"])
        self.ask("/api/jobs/1/cancel", "POST", Origin=self.origin)
        wait_until(lambda: len(list(self.registry.iterdir())) == 1 and self.record()["closed"], "the job to close")
        self.assert_nothing_left()


if __name__ == "__main__":
    unittest.main()
