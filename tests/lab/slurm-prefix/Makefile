# Moves Slurm's programs under PREFIX, off the PATH. slurmstepd stays, as slurmd has its path compiled in.

install:
	mkdir -p $(PREFIX)/bin $(PREFIX)/sbin
	mv $$(dpkg --listfiles slurm-client | grep '^/usr/bin/') $(PREFIX)/bin
	for name in slurmctld slurmd; do \
		mv $$(realpath /usr/sbin/$$name) $(PREFIX)/sbin/$$name && rm -f /usr/sbin/$$name || exit; \
	done
	sed -i 's|/usr/sbin/|$(PREFIX)/sbin/|' /lib/systemd/system/slurmctld.service /lib/systemd/system/slurmd.service
