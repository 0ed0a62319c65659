// pod_script.js MANIFESTS WORKLOAD POD WORK: validates every manifest, and prints a shell script that does for one
// pod what a kubelet would. With the argument `probe`, that script runs the pod's probes instead.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";

const [directory, workload, pod, work] = process.argv.slice(2);
const objects = readdirSync(directory).flatMap((file) => parseAllDocuments(readFileSync(`${directory}/${file}`, "utf8")).map((document) => document.toJS()));
for (const object of objects) {
  const models = await import(`kubernetes-models/${object.apiVersion}`);
  new models[object.kind](object).validate();
}

for (const { spec } of objects.filter((object) => object.kind === "DaemonSet")) {
  const { tolerations, priorityClassName } = spec.template.spec;
  assert.deepEqual(tolerations, [{ operator: "Exists" }], "a tainted node would have no agent");
  assert(objects.some((object) => object.kind === "PriorityClass" && object.metadata.name === priorityClassName), "no priority class");
}

const { spec } = objects.find((object) => object.metadata.name === workload && (object.spec?.template || object.kind === "Pod"));
const { initContainers, containers, volumes } = spec.template?.spec ?? spec;
const quote = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

// The commands that put a volume at `path`.
function mount(name, path) {
  const volume = volumes.find((each) => each.name === name);
  assert(volume || spec.volumeClaimTemplates.some((claim) => claim.metadata.name === name), `no volume ${name}`);
  const source = volume?.secret ? `secrets/${volume.secret.secretName}` : volume?.hostPath ? `node${volume.hostPath.path}` : `${pod}/${name}`;
  const copies = (volume?.projected?.sources ?? []).flatMap(({ secret }) =>
    secret.items.map((item) => `cp ${work}/secrets/${secret.name}/${item.key} ${path}/${item.path}`));
  return [`mkdir -p ${work}/${source} ${path}`, `mount --bind ${work}/${source} ${path}`, ...copies];
}

function run({ command, env = [], envFrom = [], volumeMounts }) {
  const variables = Object.assign({}, ...envFrom.map(({ configMapRef }) =>
    objects.find((object) => object.kind === "ConfigMap" && object.metadata.name === configMapRef.name).data));
  for (const { name, valueFrom } of env) variables[name] = { "metadata.name": pod, "spec.nodeName": "node" }[valueFrom.fieldRef.fieldPath];
  const words = [...Object.entries(variables).map((pair) => pair.join("=")), ...command.map((word) => word.replace(/\$\((\w+)\)/g, (all, name) => variables[name] ?? all))];
  const script = ["mount -t tmpfs lib /var/lib", ...volumeMounts.flatMap(({ name, mountPath }) => mount(name, mountPath)),
                  `exec unshare --map-user=10001 --map-group=10001 env ${words.map(quote).join(" ")}`];
  return `unshare --mount sh -ec ${quote(script.join("\n"))}`;
}

const probe = ({ ports }, { httpGet }) => `curl -fsS -o /dev/null http://${pod}:${ports.find((port) => port.name === httpGet.port).containerPort}${httpGet.path}`;

console.log(`if [[ $1 == probe ]]; then`);
for (const container of containers) {
  for (const each of [container.startupProbe, container.livenessProbe, container.readinessProbe].filter(Boolean)) console.log(probe(container, each));
}
console.log(`exit\nfi\nhostname ${pod}`);
for (const container of [...initContainers, ...containers]) {
  const sidecar = container.restartPolicy === "Always";
  console.log(sidecar ? `${run(container)} &\ntimeout 60 sh -c 'until ${probe(container, container.startupProbe)}; do sleep 0.2; done'` : run(container));
}
