# With the macro "staged", this packs a tree that is already built and brings its own libraries.
%if %{defined staged}
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w4.gzdio
%endif

Name:           lifeboat
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Kubelet watchdog
# No licence has been chosen for Lifeboat yet.
License:        LicenseRef-Not-Chosen
Source0:        lifeboat-%{version}.tar.gz
%if %{defined staged}
AutoReqProv:    no
%else
BuildRequires:  gcc make cmake >= 3.20 clang bpftool libev-devel uthash-devel
BuildRequires:  pkgconfig(libbpf) >= 1.0 pkgconfig(libcjson) pkgconfig(libcurl) >= 7.76
BuildRequires:  pkgconfig(libcrypto) pkgconfig(libsystemd) pkgconfig(yaml-0.1) pkgconfig(zlib)
BuildRequires:  pkgconfig(libprotobuf-c) protobuf-c-compiler
%endif

%description
Gets pods off a Kubernetes node whose kubelet is gone, in seconds. This package
has the node agent and the command line. Start the agent with
`systemctl enable --now lifeboat-agent`.

%prep
%setup -q

%build
%if %{undefined staged}
%{?set_build_flags}
cmake -S . -B build -DCMAKE_INSTALL_PREFIX=/usr
cmake --build build %{?_smp_mflags}
%endif

%install
%if %{defined staged}
mkdir -p %{buildroot}
cp -a %{staged}/. %{buildroot}
%else
DESTDIR=%{buildroot} cmake --install build
%endif

%post
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart lifeboat-agent.service
    systemctl kill --kill-who=main -s HUP systemd-logind.service 2>/dev/null
fi || :

%preun
if [ "$1" = 0 ]; then systemctl -q disable --now lifeboat-agent.service; fi || :

%postun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl kill --kill-who=main -s HUP systemd-logind.service 2>/dev/null
    [ -d /run/lifeboat ] && flock -n /run/lifeboat/agent.lock rm -rf /run/lifeboat
fi || :

%files
/usr/bin/lifeboat
/usr/bin/kubectl-lifeboat
/usr/lib/systemd/system/lifeboat-agent.service
/usr/lib/systemd/logind.conf.d/50-lifeboat.conf
/usr/share/bash-completion/completions/lifeboat
/usr/share/fish/vendor_completions.d/lifeboat.fish
/usr/share/zsh/site-functions/_lifeboat
/usr/share/lifeboat
/usr/share/man/man1/lifeboat*
%doc /usr/share/doc/lifeboat
%if %{defined staged}
/usr/lib/lifeboat
%endif
