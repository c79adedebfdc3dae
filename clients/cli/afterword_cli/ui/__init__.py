"""The review page. `static/lib` links to the JavaScript client, which the wheel holds as copies."""
