Name: acs-gate
Version: @SYSTEM_VERSION@
Release: 1
Summary: @SUMMARY@
License: Apache-2.0
AutoReqProv: no

# The programs are built and stripped already, perhaps for another processor.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio

%description
Hooks put each tool call of a coding agent before a Guardian, which saves what
the call would destroy, or stops it. Each user turns them on with "acs install".

%install
cp -R "%{tree}/usr" "%{buildroot}"

%preun
if [ "$1" = 0 ]; then
    echo "acs-gate: @BEFORE_REMOVAL@" >&2
fi

%files
%defattr(-,root,root,-)
/usr/bin/*
/usr/share/bash-completion/completions/acs
/usr/share/fish/vendor_completions.d/acs.fish
/usr/share/zsh/*/_acs
%doc /usr/share/doc/acs-gate
%doc /usr/share/man/man1/*
