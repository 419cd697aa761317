package lab

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/authentication/user"
)

const (
	auditPolicyFile = "audit-policy.yaml"
	auditLogFile    = "audit.log"

	// One entry for each request: a watch when it starts, anything else when it ends.
	auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, users: ["system:apiserver", "system:kube-controller-manager", "lab-admin"]}
  - {level: Metadata, verbs: [watch], omitStages: [ResponseComplete]}
  - {level: Metadata}
`
)

// Request is one request that the API server answered.
type Request struct {
	// Time is when it arrived.
	Time time.Time
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is a plural such as manifestworks. It is empty for discovery.
	Resource, Subresource, Namespace, Name string
	URI                                    string
	Code                                   int32
	// Credential tells one certificate or token of a user from another.
	Credential string
}

func (r Request) String() string { return fmt.Sprintf("%s %s (%d)", r.Verb, r.URI, r.Code) }

// IsWrite says whether the request could change anything.
func (r Request) IsWrite() bool { return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" }

// Requests returns what one user has asked since a time, in the order answered. It needs
// ClusterOptions.Audit. The administrator's own requests are not recorded.
func (c *Cluster) Requests(username string, since time.Time) ([]Request, error) {
	if !c.audited {
		return nil, fmt.Errorf("%s was started without Audit", c.Name)
	}
	log, err := os.Open(c.file(auditLogFile))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	var requests []Request
	for reader := bufio.NewReader(log); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			// A last line without its end is still being written.
			return requests, nil
		} else if err != nil {
			return nil, err
		}
		if !bytes.Contains(line, []byte(username)) {
			continue
		}
		var event auditv1.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		if event.User.Username == username && !event.RequestReceivedTimestamp.Time.Before(since) {
			requests = append(requests, requestOf(&event))
		}
	}
}

func requestOf(event *auditv1.Event) Request {
	request := Request{Time: event.RequestReceivedTimestamp.Time, Verb: event.Verb, URI: event.RequestURI}
	request.Credential = strings.Join(event.User.Extra[user.CredentialIDKey], ",")
	if object := event.ObjectRef; object != nil {
		request.Resource, request.Subresource = object.Resource, object.Subresource
		request.Namespace, request.Name = object.Namespace, object.Name
	}
	if event.ResponseStatus != nil {
		request.Code = event.ResponseStatus.Code
	}
	return request
}
