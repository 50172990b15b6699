// In characters. Swagger UI lays a text out in the page, and a larger one hangs the tab.
const LONGEST_SHOWN = 20_000;

/** Offer as a file each answer that Swagger UI cannot show. */
function savingTheUnshown(reply) {
  const { "content-type": type = "", "content-disposition": disposition } = reply.headers;
  const isShown = /^image\/(png|jpeg|webp|bmp)/.test(type) || (/json|text/.test(type) && reply.text.length < LONGEST_SHOWN);
  if (!disposition || isShown || reply.url.endsWith("openapi.json")) return reply;
  const file = new Blob([reply.data], { type });
  reply.headers["content-disposition"] = `${disposition}`.replace("inline", "attachment");
  return Object.assign(reply, { data: file, text: file, body: undefined, obj: undefined });
}

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#api",
  tryItOutEnabled: true,
  validatorUrl: null,
  responseInterceptor: savingTheUnshown,
});
