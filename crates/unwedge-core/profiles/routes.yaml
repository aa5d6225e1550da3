# The kinds that lead a host name from outside to a Service, and the proxies that carry those requests.
# A rule that also asks for a header, a query or a pattern is left out: nothing shows that a request meets it.
apiVersion: unwedge/v1
kind: ResourceProfile
name: http-routes
source: kubernetes-sigs/gateway-api apis/v1/httproute_types.go
match: {groups: [gateway.networking.k8s.io], kinds: [HTTPRoute]}
fields:
  spec:
    hostnames: name
    parentRefs: {name namespace: name}
    rules: {matches: {path: {value: route-path, type: name}, headers queryParams: presence}, backendRefs: {name namespace: name}}
reads:
  - {as: gateways, kinds: [Gateway], fields: {spec: {gatewayClassName: name}}}
  - {as: classes, kinds: [GatewayClass], fields: {spec: {controllerName: name}}}
variables:
  parent: ${spec.?parentRefs[?0].orValue({})}
  class: >-
    ${gateways.filter(it, it.metadata.name == parent.?name.orValue('') && it.metadata.?namespace.orValue('') == parent.?namespace.orValue(ns))
    [?0].?spec.?gatewayClassName.orValue('')}
  controller: ${classes.filter(it, it.metadata.name == class)[?0].?spec.?controllerName.orValue('')}
facts:
  - routes: >-
      ${spec.?rules.orValue([]).filter(rule, rule.?backendRefs[?0].?name.hasValue()).map(rule,
        (size(rule.?matches.orValue([])) > 0 ? rule.matches : [{}])
        .filter(it, !has(it.headers) && !has(it.queryParams) && it.?path.?type.orValue('') != 'RegularExpression')
        .map(condition, spec.?hostnames.orValue([]).map(host, {
          'host': host,
          'prefix': condition.?path.?value.orValue(''),
          'isExact': condition.?path.?type.orValue('') == 'Exact',
          'service': rule.backendRefs[0].name + '.' + rule.backendRefs[0].?namespace.orValue(ns),
          'controller': controller
        })).flatten()).flatten()}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: openshift-routes
source: openshift/api route/v1/types.go
match: {groups: [route.openshift.io], kinds: [Route]}
fields: {spec: {host: name, path: route-path, to: {name: name}}}
facts:
  - when: ${has(spec.host) && spec.?to.?name.hasValue()}
    routes:
      - {host: "${spec.host}", prefix: "${spec.?path.orValue('')}", service: "${spec.to.name}"}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: traefik-routes
source: traefik/traefik pkg/provider/kubernetes/crd and pkg/muxer/http
match: {groups: [traefik.io, traefik.containo.us], kinds: [IngressRoute]}
fields:
  spec:
    # A rule may also ask for a header with a token, and a path may be one.
    routes: {match: 'only Host\(`[^`]*`\)|PathPrefix\((`/(v2/?)?`\))?|!|(Path|Header|Query)[A-Za-z]*\(', services: {name namespace: name}}
facts:
  - routes: >-
      ${spec.?routes.orValue([]).filter(route, has(route.match) && route.?services[?0].?name.hasValue())
        .filter(route, !route.match.matches('!|(Path|PathRegexp|Header[A-Za-z]*|Query[A-Za-z]*)[(]')).map(route,
        route.match.findAll('Host[(]`[^`]*').map(host, {
          'host': host.split('`')[1],
          'prefix': route.match.contains('PathPrefix(') ? route.match.find('PathPrefix[(]`[^`]*').split('`')[?1].orValue('/redacted') : '',
          'service': route.services[0].name + '.' + route.services[0].?namespace.orValue(ns),
          'controller': 'traefik'
        })).flatten()}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: istio-routes
source: istio/api networking/v1alpha3/virtual_service.proto
match: {groups: [networking.istio.io], kinds: [VirtualService]}
fields:
  spec:
    hosts gateways: name
    http: {match: {uri: {prefix exact regex: route-path}, headers queryParams: presence}, route: {destination: {host: name}}}
facts:
  # One that is bound to no gateway steers only the calls within the mesh.
  - when: ${spec.?gateways.orValue([]).exists(gateway, gateway != 'mesh')}
    routes: >-
      ${spec.?http.orValue([]).filter(rule, rule.?route[?0].?destination.?host.hasValue()).map(rule,
        (size(rule.?match.orValue([])) > 0 ? rule.match : [{}])
        .filter(it, !has(it.headers) && !has(it.queryParams) && !it.?uri.?regex.hasValue())
        .map(condition, spec.?hosts.orValue([]).map(host, {
          'host': host,
          'prefix': condition.?uri.?prefix.or(condition.?uri.?exact).orValue(''),
          'isExact': condition.?uri.?exact.hasValue(),
          'service': rule.route[0].destination.host,
          'controller': 'istio'
        })).flatten()).flatten()}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: contour-routes
source: projectcontour/contour apis/projectcontour/v1/httpproxy.go
match: {groups: [projectcontour.io], kinds: [HTTPProxy]}
fields:
  spec:
    virtualhost: {fqdn: name}
    routes: {conditions: {prefix: route-path}, services: {name: name}}
facts:
  - when: ${spec.?virtualhost.?fqdn.hasValue()}
    routes: >-
      ${spec.?routes.orValue([]).filter(route, route.?services[?0].?name.hasValue()).map(route, {
        'host': spec.virtualhost.fqdn,
        'prefix': route.?conditions.orValue([]).filter(it, has(it.prefix))[?0].?prefix.orValue(''),
        'service': route.services[0].name,
        'controller': 'contour'
      })}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: ingress-nginx
source: kubernetes/ingress-nginx pkg/flags/flags.go
match:
  images: [ingress-nginx/controller, ingress-nginx/controller-chroot, nginx-ingress-controller]
  signs: [{args: [/nginx-ingress-controller]}]
bystander: true
facts:
  - carriesRoutes:
      - ${flags[?'controller-class'].orValue('k8s.io/ingress-nginx')}
      - ${flags[?'ingress-class'].orValue('nginx')}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: nginx-ingress
source: nginx/kubernetes-ingress charts/nginx-ingress
match: {images: [nginx/nginx-ingress]}
bystander: true
facts:
  - carriesRoutes: [nginx.org/ingress-controller, "${flags[?'ingress-class'].orValue('nginx')}"]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: traefik
source: traefik/traefik-helm-chart templates
match: {images: [traefik, traefik-hub]}
bystander: true
facts:
  - carriesRoutes: [traefik, traefik.io/ingress-controller, traefik.io/gateway-controller]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: haproxy-ingress
source: haproxytech/helm-charts kubernetes-ingress and haproxy-ingress/charts
match: {images: [haproxytech/kubernetes-ingress, haproxy-ingress]}
bystander: true
facts:
  - carriesRoutes:
      - haproxy
      - haproxy.org/ingress-controller
      - haproxy.org/ingress-controller/haproxy
      - haproxy.org/gateway-controller
      - haproxy-ingress.github.io/controller
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: kong
source: Kong/charts charts/kong
match: {images: [kong, kong-gateway]}
bystander: true
facts:
  - carriesRoutes: [kong, ingress-controllers.konghq.com/kong, konghq.com/kic-gateway-controller]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: apisix
source: apache/apisix-helm-chart charts
match: {images: [apache/apisix]}
bystander: true
facts:
  - carriesRoutes: [apisix, apisix.apache.org/apisix-ingress-controller]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: contour-envoy
source: projectcontour/contour examples/contour/03-envoy.yaml
match: {signs: [{args: [contour, shutdown-manager]}]}
bystander: true
facts:
  - carriesRoutes: [contour, projectcontour.io/contour, projectcontour.io/gateway-controller]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: istio-gateway
source: istio/istio manifests/charts/gateway
match: {signs: [{labels: {istio: ingressgateway}}]}
bystander: true
facts:
  - carriesRoutes: [istio, istio.io/ingress-controller, istio.io/gateway-controller]
