import sys

from afterword_cli.main import main

sys.exit(main())
