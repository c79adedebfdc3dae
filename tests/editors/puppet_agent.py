"""An agent whose stdin and stdout are handed to a test, which listens on a loopback port."""

import os
import socket
import sys
import threading

test = socket.create_connection(("127.0.0.1", int(sys.argv[1])))


def hand_over_input():
    while data := os.read(0, 65536):
        test.sendall(data)
    test.shutdown(socket.SHUT_WR)


threading.Thread(target=hand_over_input, daemon=True).start()
while data := test.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
os._exit(0)
