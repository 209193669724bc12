# Run in a new network namespace, which is the first host. It makes a second, and runs its arguments on both.
set -e
unshare --net sleep 300 >/dev/null 2>&1 &
other=$!
trap 'kill $other' EXIT
while [ "$(readlink /proc/$other/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do sleep 0.05; done
there="nsenter --net=/proc/$other/ns/net"

ip link add name cable type veth peer name cable netns $other
ip address add 10.0.0.1/24 dev cable
ip link set cable up
$there sh -c 'ip link set lo up && ip address add 10.0.0.2/24 dev cable && ip link set cable up'

cluster='"cluster": {"chief": ["10.0.0.1:2222"], "worker": ["10.0.0.2:2222"]}'
TF_CONFIG="{$cluster, \"task\": {\"type\": \"chief\", \"index\": 0}}" timeout --signal KILL 250 "$@" &
first=$!
TF_CONFIG="{$cluster, \"task\": {\"type\": \"worker\", \"index\": 0}}" $there timeout --signal KILL 250 "$@" &
second=$!
status=0
wait $first || status=$?
wait $second || status=$?
exit $status
