"""Drives real Chromium, and fetches pages without it."""

import http.client
import os
import shutil
from urllib.parse import urlencode

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,900",
)


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + (("--no-sandbox",) if os.geteuid() == 0 else ()):
            options.add_argument(flag)
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)

    def sign_in(self, server, **options):
        self.site = f"http://{server.connection['http']}"
        self.get(server.json("ui", **options)["url"])

    def go(self, path, **parameters):
        self.get(self.site + path + ("?" + urlencode(parameters) if parameters else ""))

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        return self.find_element(By.CSS_SELECTOR, selector).text

    def wait_until(self, condition):
        WebDriverWait(self, 30, poll_frequency=0.02).until(condition)

    def leave_by(self, action):
        """Does what loads another page, and waits for that."""
        self.execute_script("window.left = true")
        action()
        loaded = "return !window.left && document.readyState == 'complete'"
        self.wait_until(lambda _: self.execute_script(loaded))

    def follow(self, text):
        self.leave_by(self.find_element(By.PARTIAL_LINK_TEXT, text).click)

    def submit(self, button="main button", **fields):
        for name, value in fields.items():
            self.all(f"main [name={name}]:not([type=hidden])")[0].send_keys(value)
        self.leave_by(self.all(button)[0].click)

    def resize(self, width, height=900, scheme="light"):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def fetch(server, target, token=None, method="GET", form=None, headers=None):
    """The response, with its `body`."""
    connection = http.client.HTTPConnection(server.connection["http"])
    headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
    connection.request("POST" if form else method, target, form and urlencode(form), headers)
    response = connection.getresponse()
    response.body = response.read()
    return response
