"""A PostgreSQL server in a pod, and a scenario's database on it."""

import re
import secrets

from hack.gauntlet.image import IMAGE
from hack.gauntlet.scenario import Json
from tests.cluster.harness import Namespace, eventually

CLIENT = "gauntlet"
_SERVER = """
initdb --username=postgres --auth-local=trust --no-sync --no-locale --encoding=UTF8
echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
pg_ctl start --log=/tmp/log --options="-h '*' -k /tmp -c fsync=off -c log_connections=on -c max_prepared_transactions=9"
trap exit TERM; sleep 86400 & wait
"""
_TABLES = """
create table prices (day integer, sku text, price numeric, currency text, discount numeric);
create table bargains (day integer, sku text, price numeric);
"""


class Server:
    def __init__(self, ns: Namespace, name: str) -> None:
        self.ns, self.name = ns, name
        self.host = f"{name}.{ns.name}.svc.cluster.local"
        ns.create("Service", name, spec={"selector": {"app": name}, "ports": [{"port": 5432}]})
        env = {"PGDATA": "/tmp/data", "PGHOST": "/tmp", "PGUSER": "postgres", "PGAPPNAME": CLIENT}
        probe = {"readinessProbe": {"tcpSocket": {"port": 5432}, "periodSeconds": 2, "failureThreshold": 1000}}
        nobody = {"securityContext": {"runAsUser": 65534, "runAsGroup": 65534}}
        pod = ns.pod(name, _SERVER, image=IMAGE, env=env, container=probe, pod=nobody)
        eventually(lambda: ns.get(pod)["status"]["containerStatuses"][0]["ready"], f"{name} to start")

    @property
    def peer(self) -> Json:
        """As a NetworkPolicy names it."""
        namespace = {"matchLabels": {"kubernetes.io/metadata.name": self.ns.name}}
        return {"namespaceSelector": namespace, "podSelector": {"matchLabels": {"app": self.name}}}

    def execute(self, *command: str, stdin: str = "") -> str:
        return self.ns.kubectl("exec", "--stdin", self.name, "--", *command, stdin=stdin).stdout

    def psql(self, database: str, sql: str) -> str:
        return self.execute("psql", "-qAt", "--set=ON_ERROR_STOP=1", database, stdin=sql)


class Database:
    """With a role of the same name, and a second database, NAME_archive."""

    def __init__(self, server: Server, name: str) -> None:
        self.server, self.name, self.password = server, name, secrets.token_hex(12)
        sql = f"""
            create role {name} login password '{self.password}';
            create database {name} owner {name} strategy file_copy;
            create database {name}_archive owner {name} strategy file_copy;
            \\connect {name} {name}
        """
        server.psql("postgres", sql + _TABLES)

    @property
    def address(self) -> Json:
        return {"host": self.server.host, "name": self.name}

    def sql(self, sql: str) -> str:
        return self.server.psql(self.name, sql)

    def add_prices(self, day: int) -> None:
        self.sql(f"insert into prices select {day}, 'SKU-' || n, n + 0.99, 'EUR', 0.1 from generate_series(1, 1200) n")

    def copy_schema(self, schema: str, to: "Database") -> None:
        to.sql(self.server.execute("pg_dump", f"--schema={schema}", self.name))

    def count(self, table: str) -> tuple[int, int]:
        """The rows of TABLE or archive/TABLE, which a `where` may follow: all, and the different ones."""
        suffix, _, table = table.rpartition("/")
        query = f"select count(*), count(distinct (day, sku)) from {table}"
        rows, different = self.server.psql(f"{self.name}_{suffix}".rstrip("_"), query).split("|")
        return int(rows), int(different)

    def clients(self) -> set[str]:
        """The application name of everybody who logged in. Each workload gives its pod's namespace as that."""
        logins = rf"connection authorized: user=\S+ database={self.name}(?:_archive)?\b(?: application_name=(\S+))?"
        return set(re.findall(logins, self.server.execute("grep", "authorized", "/tmp/log"))) - {CLIENT}
