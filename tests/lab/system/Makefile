# Turns a fresh Debian into a lab node. Runs in a chroot of it.

UNUSED_UNITS = apt-daily.timer apt-daily-upgrade.timer console-getty.service dpkg-db-backup.timer \
	e2scrub_all.timer e2scrub_reap.service fstrim.timer ldconfig.service sshd-keygen.service

install:
	cp -R --no-preserve=mode files/. /
	chmod 440 /etc/sudoers.d/admin
	useradd --uid 1000 --shell /bin/bash admin
	useradd --uid 1001 --shell /bin/bash alice
	useradd --uid 1002 --shell /bin/bash bob
	mkdir -p /shared /var/log/journal
	rm -f /etc/hostname /etc/resolv.conf /etc/ssh/ssh_host_* /var/lib/dbus/machine-id
	: >/etc/machine-id
	sed -i '/imklog/d' /etc/rsyslog.conf
	systemctl mask $(UNUSED_UNITS)
	systemctl enable munge rsyslog slurmctld slurmd ssh
