"""The real gradio_client against the binary, on loopback. It runs with versions 1 and 2."""

import inspect

import httpx
from gradio_client import Client
from gradio_client.exceptions import AppError, AuthenticationError
from server_test_case import ServerTestCase

SUBJECT = "Verify your account 🎣"
BODY = "Dear user, confirm your password within 24 hours at http://192.0.2.7/login or lose it."


class GradioClient(ServerTestCase):
    def connect(self, url, **options):
        client = Client(url, verbose=False, analytics_enabled=False, **options)
        self.addCleanup(client.close)
        return client

    def test_predict_gives_the_four_outputs(self):
        url = self.start_server()
        client = self.connect(url)
        label, seconds, highlights, cues = client.predict(SUBJECT, BODY, api_name="/predict")
        record = httpx.post(f"{url}/v1/classify", json={"subject": SUBJECT, "body": BODY}).json()
        self.assertEqual(label["label"], record["verdict"])
        confidences = {entry["label"]: entry["confidence"] for entry in label["confidences"]}
        self.assertEqual(confidences, record["probabilities"])
        self.assertGreater(seconds, 0)
        self.assertEqual("".join(token["token"] for token in highlights), f"{SUBJECT}\n\n{BODY}")
        self.assertTrue(any(token["class_or_confidence"] for token in highlights))
        self.assertEqual([line[:2] for line in cues.splitlines()], ["- "] * len(record["cues"]))
        by_name = client.predict(body=BODY, subject=SUBJECT, api_name="/predict")
        self.assertEqual(by_name[0], label)
        self.assertIn('predict(subject, body, api_name="/predict")', str(client))

    def test_consecutive_calls_succeed_without_an_api_name(self):
        client = self.connect(self.start_server())
        for subject in (f"Number {number}" for number in range(10)):
            tokens = client.predict(subject, "")[2]
            self.assertEqual("".join(token["token"] for token in tokens).strip(), subject)

    def test_concurrent_calls_each_get_their_own_result(self):
        client = self.connect(self.start_server())
        # Version 1 deadlocks once its 40 worker threads all wait, as its stream needs one of them.
        subjects = [f"Number {number}" for number in range(20)]
        jobs = [client.submit(subject, "", api_name="/predict") for subject in subjects]
        texts = ["".join(token["token"] for token in job.result(60)[2]).strip() for job in jobs]
        self.assertEqual(texts, subjects)

    def test_a_failure_has_its_cause_and_the_client_recovers(self):
        client = self.connect(self.start_server())
        with self.assertRaisesRegex(AppError, "is empty"):
            client.predict("", "", api_name="/predict")
        self.assertEqual(len(client.predict(SUBJECT, BODY, api_name="/predict")), 4)

    def test_a_token_is_needed_if_the_server_has_one(self):
        token = "a-token-for-the-tests"
        url = self.start_server("--token", token)
        with self.assertRaises(AuthenticationError):
            self.connect(url)
        parameter = "token" if "token" in inspect.signature(Client).parameters else "hf_token"
        client = self.connect(url, **{parameter: token})
        self.assertEqual(len(client.predict(SUBJECT, BODY, api_name="/predict")), 4)
