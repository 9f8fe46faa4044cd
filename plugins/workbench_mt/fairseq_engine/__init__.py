"""fairseq as a second engine: its installation, our user directory, the launcher and converters.

Only `mixed_data` and `launcher` import fairseq. They run in its interpreter, which may be Python
3.10. fairseq puts this folder at the front of `sys.path` there, so no module in it may share a name
with a library.
"""

from pathlib import Path

USER_DIR = Path(__file__).with_name("mixed_data")
