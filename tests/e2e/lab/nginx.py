import signal

from .tools import eventually, need_program

CONFIGURATION = """
user root;
daemon off;
worker_processes 1;
worker_rlimit_nofile 16384;
pid {root}/nginx.pid;
error_log stderr;
events {{ worker_connections 4096; }}
http {{
    client_body_temp_path {root}/temp;
    proxy_temp_path {root}/temp;
    fastcgi_temp_path {root}/temp;
    uwsgi_temp_path {root}/temp;
    scgi_temp_path {root}/temp;
    types {{ text/html html; text/css css; image/png png; }}
    {http}
    server {{
        listen {port};
        listen [::]:{port};
        root {root}/site;
        {access_log}
        {server}
    }}
}}
"""


class Nginx:
    """Serves `self.site` and writes a combined log to `self.log`.

    `http` and `server` are further directives for those blocks; `access_log` replaces that one.
    """

    def __init__(self, lab, port=80, http="", server="", access_log=None):
        self.root = lab.directory / f"nginx-{port}"
        self.site, self.log = self.root / "site", self.root / "access.log"
        self.site.mkdir(parents=True)
        (self.site / "index.html").write_text('<link rel="stylesheet" href="/site.css">Welcome\n')
        (self.site / "site.css").write_text("body { margin: 2em }\n")
        (self.root / "nginx.conf").write_text(CONFIGURATION.format(
            root=self.root, port=port, http=http, server=server,
            access_log=f"access_log {access_log or self.log};"))
        self.process = lab.spawn(need_program("nginx"), "-e", "stderr",
                                 "-c", self.root / "nginx.conf")
        eventually(lambda: (self.root / "nginx.pid").exists() or not self.process.running(),
                   "nginx")
        assert self.process.running(), self.process.text()

    def reopen_logs(self):
        self.process.signal(signal.SIGUSR1)
