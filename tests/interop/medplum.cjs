// Medplum's FHIR router, with its validator and an in-memory store, on a loopback port.
const http = require("node:http");
const core = require("@medplum/core");
const { readJson } = require("@medplum/definitions");
const { FhirRouter, MemoryRepository } = require("@medplum/fhir-router");

for (const name of ["profiles-types", "profiles-resources"]) {
  core.indexStructureDefinitionBundle(readJson(`fhir/r4/${name}.json`));
}
core.indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
const router = new FhirRouter();
const repository = new MemoryRepository();

async function answer(request) {
  const text = Buffer.concat(await request.toArray()).toString();
  const body = text ? JSON.parse(text) : undefined;
  try {
    if (body) core.validateResource(body);
    const { method, headers } = request;
    const url = request.url.replace(/^\/fhir\/?/, "");
    const config = { transactions: true };
    return await router.handleRequest({ method, url, headers, body, config, pathname: "", query: {}, params: {} }, repository);
  } catch (error) {
    return [core.normalizeOperationOutcome(error)];
  }
}

http
  .createServer(async (request, response) => {
    const [outcome, resource] = await answer(request);
    response.writeHead(core.getStatus(outcome), { "Content-Type": "application/fhir+json" });
    response.end(JSON.stringify(resource ?? outcome));
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
