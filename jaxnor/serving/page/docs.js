// Swagger UI. A private server names its items in the examples only once it has the token.

import { TOKEN, authorization, tab } from "./client.js";

const authorize = (original) => (given) => {
  tab.set(TOKEN, given.HTTPBearer.value);
  original(given);
  ui.specActions.download();
};

const logout = (original) => (names) => {
  tab.set(TOKEN, "");
  original(names);
};

const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  plugins: [() => ({ statePlugins: { auth: { wrapActions: { authorize, logout } } } })],
  requestInterceptor: (request) => (Object.assign(request.headers, authorization()), request),
});
