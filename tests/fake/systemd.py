"""A fake systemd and logind on a real D-Bus: the calls and signals that the agent uses, and no others."""
import os
import select
import threading

from jeepney import DBusAddress, HeaderFields, Message, MessageType, new_error, new_method_return, new_signal
from jeepney.bus_messages import message_bus
from jeepney.io.threading import open_dbus_connection

MANAGER = DBusAddress("/org/freedesktop/systemd1", interface="org.freedesktop.systemd1.Manager")
LOGIND = DBusAddress("/org/freedesktop/login1", interface="org.freedesktop.login1.Manager")
KUBELET = DBusAddress("/org/freedesktop/systemd1/unit/kubelet_2eservice", interface="org.freedesktop.DBus.Properties")

BUS_CONFIG = """<busconfig>
  <listen>unix:path=/run/dbus/system_bus_socket</listen>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""


class Systemd:
    def __init__(self) -> None:
        self.states = {"kubelet.service": ("inactive", "dead")}
        self.jobs: dict[str, str] = {}
        self.last_exit = (0, 0, 0)  # the kubelet's pid, si_code and status
        self.lock: int | None = None  # the read end of the last inhibitor's pipe
        self.bus = open_dbus_connection("unix:path=/run/dbus/system_bus_socket", enable_fds=True)
        for name in "org.freedesktop.systemd1", "org.freedesktop.login1":
            self.bus.send(message_bus.RequestName(name))
        threading.Thread(target=self.serve, daemon=True).start()

    def set_kubelet(self, active: str, sub: str) -> None:
        self.states["kubelet.service"] = (active, sub)
        self.bus.send(new_signal(KUBELET, "PropertiesChanged", "sa{sv}as", ("org.freedesktop.systemd1.Unit", {}, [])))

    def queue_job(self, unit: str, job: str) -> None:
        """With the job "", the one that was queued is cancelled. The unit's own state does not change."""
        self.jobs[unit] = job
        if job:
            self.bus.send(new_signal(MANAGER, "JobNew", "uos", (1, "/job/1", unit)))
        else:
            self.bus.send(new_signal(MANAGER, "JobRemoved", "uoss", (1, "/job/1", unit, "canceled")))

    def announce_shutdown(self, begins: bool = True) -> None:
        self.bus.send(new_signal(LOGIND, "PrepareForShutdown", "b", (begins,)))

    def is_inhibited(self) -> bool:
        return self.lock is not None and not select.select([self.lock], [], [], 0)[0]

    def describe(self, unit: str) -> tuple:
        active, sub = self.states.get(unit, ("inactive", "dead"))
        return unit, "", "loaded", active, sub, "", "/", 0, self.jobs.get(unit, ""), "/"

    def inhibit(self, call: Message) -> None:
        lock, theirs = os.pipe()
        self.bus.send(new_method_return(call, "h", (theirs,)))
        os.close(theirs)
        self.lock = lock

    def answer(self, call: Message, method: str) -> Message:
        if method == "Subscribe":
            return new_method_return(call)
        if method == "ListUnitsByNames":
            return new_method_return(call, "a(ssssssouso)", ([self.describe(unit) for unit in call.body[0]],))
        if method == "GetAll":
            names = "ExecMainPID", "ExecMainCode", "ExecMainStatus"
            return new_method_return(call, "a{sv}", (dict(zip(names, zip("uii", self.last_exit))),))
        if method == "Get" and call.body[1] == "InhibitDelayMaxUSec":
            return new_method_return(call, "v", (("t", 600_000_000),))
        return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")

    def serve(self) -> None:
        while True:
            call = self.bus.receive()
            if call.header.message_type != MessageType.method_call:
                continue
            method = call.header.fields[HeaderFields.member]
            if method == "Inhibit":
                self.inhibit(call)
            else:
                self.bus.send(self.answer(call, method))
