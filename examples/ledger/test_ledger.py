import json
import threading
import unittest
from http.server import HTTPServer
from urllib.request import urlopen

from ledger import Api


class Totals(unittest.TestCase):
    def test_a_refund_is_taken_off_its_category(self):
        with HTTPServer(("127.0.0.1", 0), Api) as server:
            threading.Thread(target=server.handle_request).start()
            with urlopen(f"http://127.0.0.1:{server.server_port}/") as reply:
                self.assertEqual(json.load(reply)["food"], -1800)
